//! A request for a sum as it arrives, before its type is known.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::encoding::{Encoded, decode, encode};
use crate::base::Result;
use crate::data::{Reduction, Store};

pub(crate) fn combine<T: Serialize + DeserializeOwned>(
    answers: &[&[u8]],
    merge: impl Fn(&mut T, T),
) -> Result<Vec<u8>> {
    let (first, rest) = answers.split_first().ok_or_else(|| invalid!("there is nothing to merge"))?;
    let mut total = decode(first)?;
    rest.iter().try_for_each(|answer| decode(answer).map(|next| merge(&mut total, next)))?;
    Ok(encode(&total))
}

pub(crate) struct Task<'a> {
    pub request: Encoded,
    pub work: Work<'a>,
}

pub(crate) enum Work<'a> {
    /// With the number of the first row.
    Reduce(&'a Store, usize),
    Merge(&'a [&'a [u8]]),
}

/// `None` if the request has another type.
pub(crate) type Served = Option<Result<Vec<u8>>>;

impl Task<'_> {
    pub fn serve<R: Reduction + DeserializeOwned>(&self) -> Served {
        Some(self.request.open::<R>()?.and_then(|request| match self.work {
            Work::Reduce(store, first_row) => Ok(encode(&store.fold(&request, first_row, |_| Ok(()))?)),
            Work::Merge(answers) => combine(answers, |total, next| request.merge(total, next)),
        }))
    }
}
