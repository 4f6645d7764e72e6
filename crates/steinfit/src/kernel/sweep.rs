//! Inner products of each left row's element with weighted sums of the right rows' elements, over many right panels.
//!
//! Where only one side has a tangent, those are made of a [`Smoother`]'s sums, which many of them share.

use std::ops::Range;

use faer::Mat;

use super::smoother::{Discount, Smoother, Strip};
use super::{Element, Lanes, Panel, RadialKernel, TILE, Tile};

/// With more axes in a left tangent, it costs less to form the inner products first.
const FEW_AXES: usize = 2;

/// The right rows' elements are each of `columns` times `right`. An absent element is k(z,·).
pub(crate) struct Meeting<'a> {
    pub left: Option<&'a Element>,
    pub right: Option<&'a Element>,
    /// Beside an element, just the column of ones.
    pub columns: Range<usize>,
}

/// A column of the right panels that another one is a multiple of, and the factor.
pub(crate) type Source = (usize, f64);

pub(crate) struct Sweep<'a> {
    kernel: RadialKernel,
    smoother: Smoother,
    /// With the terms of each of its columns, if it is made of the smoother's sums.
    meetings: Vec<(Meeting<'a>, Option<Vec<Vec<Term>>>)>,
}

/// A factor, times any column of the left panel, times one of the smoother's sums.
struct Term {
    factor: f64,
    own: Option<usize>,
    place: usize,
}

/// The sums so far for one left panel.
pub(crate) struct Partial {
    smoothed: Vec<Lanes>,
    products: Vec<Mat<f64>>,
}

/// Working memory for one thread.
pub(crate) struct Scratch {
    strip: Box<Strip>,
    pub tile: Tile,
}

impl Scratch {
    pub fn new() -> Self {
        Self { strip: Strip::new(), tile: Tile::new() }
    }
}

impl<'a> Sweep<'a> {
    /// A column past the end of `sources` is its own.
    pub fn new(
        kernel: RadialKernel,
        meetings: impl Iterator<Item = Meeting<'a>>,
        sources: &[Source],
    ) -> Self {
        let mut smoother = Smoother::default();
        let mut term = |sign: f64, own: Option<usize>, axis: Option<usize>, column: usize| {
            let (source, factor) = sources.get(column).copied().unwrap_or((column, 1.0));
            Term { factor: sign * factor, own, place: smoother.place(axis, source) }
        };
        let with_terms = |meeting: Meeting<'a>| {
            let columns = meeting.columns.clone();
            let terms = match (meeting.left, meeting.right) {
                (None, None) => Some(columns.map(|it| vec![term(1.0, None, None, it)]).collect()),
                (None, Some(Element { value, tangent })) => {
                    let mut terms = vec![term(1.0, None, None, *value)];
                    terms.extend(tangent.iter().map(|(axis, it)| term(-1.0, None, Some(*axis), *it)));
                    Some(vec![terms])
                }
                (Some(Element { value, tangent }), None) if tangent.len() <= FEW_AXES => {
                    let of_column = |column: usize| {
                        let mut terms = vec![term(1.0, Some(*value), None, column)];
                        terms.extend(
                            tangent.iter().map(|(axis, it)| term(1.0, Some(*it), Some(*axis), column)),
                        );
                        terms
                    };
                    Some(columns.map(of_column).collect())
                }
                _ => None,
            };
            (meeting, terms)
        };
        let meetings = meetings.map(with_terms).collect();
        Self { kernel, smoother, meetings }
    }

    pub fn begin(&self, left: &Panel) -> Partial {
        let products = self.meetings.iter().map(|(it, _)| Mat::zeros(left.rows, it.columns.len())).collect();
        Partial { smoothed: self.smoother.zeros(), products }
    }

    pub fn add(
        &self,
        scratch: &mut Scratch,
        [left, right]: [&Panel; 2],
        discounts: &[Discount],
        partial: &mut Partial,
    ) {
        self.smoother.add(&self.kernel, [left, right], discounts, &mut scratch.strip, &mut partial.smoothed);
        let others =
            self.meetings.iter().zip(&mut partial.products).filter(|((_, terms), _)| terms.is_none());
        for (index, ((it, _), products)) in others.enumerate() {
            if index == 0 {
                scratch.tile.fill(&self.kernel, left, right);
                discounts
                    .iter()
                    .for_each(|(ours, theirs, factor)| scratch.tile.scale(*ours, *theirs, *factor));
            }
            scratch.tile.apply(
                (left, it.left),
                (right, it.right),
                right.columns(&it.columns),
                products.as_mut(),
            );
        }
    }

    /// For each meeting, a row for each left row and a column for each of its own.
    pub fn finish(&self, left: &Panel, Partial { smoothed, mut products }: Partial) -> Vec<Mat<f64>> {
        for ((_, columns), products) in self.meetings.iter().zip(&mut products) {
            for (column, terms) in columns.iter().flatten().enumerate() {
                let totals = products.col_as_slice_mut(column);
                for Term { factor, own, place } in terms {
                    let (pairs, own) =
                        (totals.iter_mut().zip(&smoothed[*place]), own.map(|it| left.column(it)));
                    match own {
                        Some(own) => {
                            pairs.zip(own).for_each(|((total, sum), own)| *total += factor * sum * own)
                        }
                        None => pairs.for_each(|(total, sum)| *total += factor * sum),
                    }
                }
            }
        }
        products
    }

    /// `discounts` are for the right panel with a given index.
    pub fn over(
        &self,
        scratch: &mut Scratch,
        left: &Panel,
        rights: &[Panel],
        discounts: &dyn Fn(usize) -> Vec<Discount>,
    ) -> Vec<Mat<f64>> {
        let mut partial = self.begin(left);
        for (index, right) in rights.iter().enumerate() {
            self.add(scratch, [left, right], &discounts(index), &mut partial);
        }
        self.finish(left, partial)
    }

    /// The same for a few left panels, which are stacked, and many right ones that are seen once each.
    pub fn onto(
        &self,
        scratch: &mut Scratch,
        lefts: &[Panel],
        rights: impl Iterator<Item = Panel>,
    ) -> Vec<Mat<f64>> {
        let mut partials: Vec<Partial> = lefts.iter().map(|left| self.begin(left)).collect();
        for right in rights {
            for (left, partial) in lefts.iter().zip(&mut partials) {
                self.add(scratch, [left, &right], &[], partial);
            }
        }
        let parts: Vec<Vec<Mat<f64>>> =
            lefts.iter().zip(partials).map(|(left, it)| self.finish(left, it)).collect();
        let rows: usize = lefts.iter().map(|it| it.rows).sum();
        let stack = |(index, meeting): (usize, &Meeting)| {
            Mat::from_fn(rows, meeting.columns.len(), |row: usize, column: usize| {
                parts[row / TILE][index][(row % TILE, column)]
            })
        };
        self.meetings.iter().map(|it| &it.0).enumerate().map(stack).collect()
    }
}
