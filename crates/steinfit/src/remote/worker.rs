//! What runs beside a partition. It keeps nothing between requests, so any worker can take over from another.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encoding::{decode, encode};
use super::{Encoded, Request};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::rows::{Reduction, Store, SumsAt, Survey, add_sightings, read, sightings};
use crate::table::Table;
use crate::{estimator, fit, graph, inference};

/// How many rows of this partition take part.
pub fn count(request: &[u8], partition: &Table) -> Result<usize> {
    match decode(request)? {
        Request::Sightings(_) => Ok(0),
        Request::Survey(names, _) | Request::Fold(names, _) => {
            Ok(read(partition, &names, &Monitor::default())?.0.len())
        }
    }
}

/// One partition's answer; `None` if none of its rows take part in a sum.
pub fn reduce(request: &[u8], partition: &Table, first_row: usize) -> Result<Option<Vec<u8>>> {
    Ok(match decode(request)? {
        Request::Sightings(columns) => Some(encode(&sightings(partition, &columns)?)),
        Request::Survey(names, seed) => Some(encode(&Survey::new(partition, &names, seed, first_row)?)),
        Request::Fold(names, request) => match read(partition, &names, &Monitor::default())?.0 {
            store if store.len() == 0 => None,
            store => Some(Task { request, work: Work::Reduce(&store, first_row) }.run()?),
        },
    })
}

/// Combines one answer or more, which come in the order of their partitions.
pub fn merge(request: &[u8], answers: &[&[u8]]) -> Result<Vec<u8>> {
    match decode(request)? {
        Request::Sightings(_) => combine(answers, |total: &mut Vec<_>, next| add_sightings(total, next)),
        Request::Survey(..) => combine(answers, Survey::merge),
        Request::Fold(_, request) => Task { request, work: Work::Merge(answers) }.run(),
    }
}

fn combine<T: Serialize + DeserializeOwned>(answers: &[&[u8]], merge: impl Fn(&mut T, T)) -> Result<Vec<u8>> {
    let (first, rest) =
        answers.split_first().ok_or_else(|| Error::Input("there is nothing to merge".into()))?;
    let mut total = decode(first)?;
    rest.iter().try_for_each(|answer| decode(answer).map(|next| merge(&mut total, next)))?;
    Ok(encode(&total))
}

/// A request for a sum whose type is not yet known.
pub(crate) struct Task<'a> {
    request: Encoded,
    work: Work<'a>,
}

enum Work<'a> {
    /// With the number of the first row.
    Reduce(&'a Store, usize),
    Merge(&'a [&'a [u8]]),
}

/// `None` if the request has another type.
pub(crate) type Served = Option<Result<Vec<u8>>>;

impl Task<'_> {
    fn run(&self) -> Result<Vec<u8>> {
        let servers = [estimator::serve, inference::serve, fit::serve, graph::serve];
        self.serve::<SumsAt>()
            .or_else(|| servers.iter().find_map(|serve| serve(self)))
            .expect("every request that travels has a server")
    }

    pub fn serve<R: Reduction + DeserializeOwned>(&self) -> Served {
        Some(self.request.open::<R>()?.and_then(|request| match self.work {
            Work::Reduce(store, first_row) => Ok(encode(&store.fold(&request, first_row, |_| Ok(()))?)),
            Work::Merge(answers) => combine(answers, |total, next| request.merge(total, next)),
        }))
    }
}
