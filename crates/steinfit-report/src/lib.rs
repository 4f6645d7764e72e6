//! Plots of fits, graphs and networks, and the self-contained HTML page that holds them.
//!
//! This crate is internal to steinfit, and its interface may change in any release. It does no printing.

mod comparison;
mod density;
mod draw;
mod fit;
mod graph;
mod html;
mod influence;
mod network;
mod overlay;
mod page;
mod plots;
mod summary;

use draw::Drawing;
use page::{Block, Section};

/// What there is to see of a result. A part that cannot be computed is a sentence that says why.
#[derive(Clone, Debug)]
pub struct Report {
    title: String,
    sections: Vec<Section>,
}

impl Report {
    /// The whole page. It needs no network and no script.
    pub fn html(&self) -> String {
        html::page(&self.title, &self.sections)
    }

    /// The page's plots, in its order. The first is the density over the data, or a graph's network.
    pub fn plots(&self) -> impl Iterator<Item = &Plot> {
        let blocks = self.sections.iter().flat_map(|section| &section.blocks);
        blocks.filter_map(|block| if let Block::Plot(plot) = block { Some(plot) } else { None })
    }
}

/// One picture.
#[derive(Clone, Debug)]
pub struct Plot {
    name: &'static str,
    title: String,
    caption: String,
    drawing: Drawing,
}

impl Plot {
    fn new(
        name: &'static str,
        title: impl Into<String>,
        caption: impl Into<String>,
        drawing: Drawing,
    ) -> Self {
        Self { name, title: title.into(), caption: caption.into(), drawing }
    }

    /// Adds to the caption what the picture would mislead without. It is drawn too, as a saved plot has no caption.
    fn noting(mut self, note: &str) -> Self {
        if !note.is_empty() {
            self.caption += note;
            self.drawing.footnote(note.trim_start());
        }
        self
    }

    /// A word that is unique in its report and can name a file, such as `density`.
    pub fn name(&self) -> &str {
        self.name
    }

    /// What it shows, in a few words.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// How to read it, and what it leaves out.
    pub fn caption(&self) -> &str {
        &self.caption
    }

    /// The picture as an SVG document.
    pub fn svg(&self) -> String {
        self.drawing.svg(&self.title)
    }

    /// The picture as a PNG file, with two pixels to each of the SVG's.
    pub fn png(&self) -> Vec<u8> {
        self.drawing.png()
    }
}
