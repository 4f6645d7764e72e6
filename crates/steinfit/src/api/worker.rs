//! What runs beside a partition. It keeps nothing between requests, so any worker can take over from another.

use crate::base::{Monitor, Result};
use crate::data::remote::{Work, combine, decode, encode};
use crate::data::{Encoded, Request, SumsAt, Survey, Table, Task, add_sightings, read, sightings_as};
use crate::{estimator, goodness, graphical};

/// How many rows of this partition take part.
pub fn count(request: &[u8], partition: &Table) -> Result<usize> {
    match decode(request)? {
        Request::Sightings(..) => Ok(0),
        Request::Survey(names, _) | Request::Fold(names, _) => {
            Ok(read(partition, &names, &Monitor::default())?.0.len())
        }
    }
}

/// One partition's answer; `None` if none of its rows take part in a sum.
pub fn reduce(request: &[u8], partition: &Table, first_row: usize) -> Result<Option<Vec<u8>>> {
    Ok(match decode(request)? {
        Request::Sightings(columns, most) => Some(encode(&sightings_as(partition, &columns, most)?)),
        Request::Survey(names, seed) => Some(encode(&Survey::new(partition, &names, seed, first_row)?)),
        Request::Fold(names, request) => match read(partition, &names, &Monitor::default())?.0 {
            store if store.len() == 0 => None,
            store => Some(run(request, Work::Reduce(&store, first_row))?),
        },
    })
}

/// Combines one answer or more, which come in the order of their partitions.
pub fn merge(request: &[u8], answers: &[&[u8]]) -> Result<Vec<u8>> {
    match decode(request)? {
        Request::Sightings(_, most) => {
            combine(answers, |total: &mut Vec<_>, next| add_sightings(total, next, most))
        }
        Request::Survey(..) => combine(answers, Survey::merge),
        Request::Fold(_, request) => run(request, Work::Merge(answers)),
    }
}

fn run(request: Encoded, work: Work) -> Result<Vec<u8>> {
    let (task, servers) = (Task { request, work }, [estimator::serve, goodness::serve, graphical::serve]);
    let served = task.serve::<SumsAt>().or_else(|| servers.iter().find_map(|serve| serve(&task)));
    served.expect("every request that travels has a server")
}
