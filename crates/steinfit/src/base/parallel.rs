//! Independent tasks on rayon's threads. Rayon's own adapters are compiled afresh at each use, and these are not.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

pub(crate) trait ParallelMap: Iterator<Item: Send> + Sized {
    /// Runs `task` on every item, and gives the results in order.
    fn par_map<T: Send>(self, task: impl Fn(Self::Item) -> T + Sync) -> std::vec::IntoIter<T> {
        let slots: Vec<_> = self.map(|item| Mutex::new((Some(item), None))).collect();
        for_each_index(slots.len(), &|index| {
            let (item, result) = &mut *slots[index].lock().unwrap_or_else(PoisonError::into_inner);
            *result = item.take().map(&task);
        });
        let results: Vec<T> = slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect();
        results.into_iter()
    }
}

impl<I: Iterator<Item: Send>> ParallelMap for I {}

fn for_each_index(count: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().for_each(|index| {
        steinfit_expr::checkpoint();
        task(index);
    });
}
