//! Finds the code in the README and in every page of docs/.

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::common::root;

pub struct Page {
    pub name: String,
    pub blocks: Vec<Block>,
    /// The code within its sentences and tables.
    pub spans: Vec<String>,
}

pub struct Block {
    pub language: String,
    pub text: String,
    /// The number of headings before it.
    pub section: usize,
}

impl Block {
    pub fn is_plain(&self) -> bool {
        matches!(self.language.as_str(), "" | "text")
    }

    pub fn is_model(&self) -> bool {
        self.text.lines().any(|line| line.starts_with("log_density ="))
    }
}

pub fn pages() -> Vec<Page> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    docs.chain([root().join("README.md")]).map(|path| read(&path)).collect()
}

fn read(path: &Path) -> Page {
    let name = path.file_name().unwrap().to_string_lossy().into();
    let mut page = Page { name, blocks: Vec::new(), spans: Vec::new() };
    let (mut section, mut open) = (0, None);
    for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => section += 1,
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                open = Some(Block { language: language.to_string(), text: String::new(), section });
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.text += &text),
            Event::End(TagEnd::CodeBlock) => page.blocks.extend(open.take()),
            Event::Code(span) => page.spans.push(span.to_string()),
            _ => {}
        }
    }
    page
}
