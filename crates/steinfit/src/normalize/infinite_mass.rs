//! Score methods never see the normalising constant, so they return fits that have none without complaint.
//! This follows log q outwards along many rays, and towards each boundary, to find out.

use faer::{Mat, Side};
use rand_distr::{Distribution, StandardNormal};

use crate::base::{Message, Setting, Stream};
use crate::data::ColumnNames;
use crate::domain::Approach;
use crate::model::Density;

/// Rays run out to 10⁶ scales, with two points to each factor of ten.
const RADII: i32 = 13;
/// A slight term of the wrong sign takes over only this far out.
const REMOTE: [f64; 2] = [1e14, 1e30];
const RANDOM_RAYS: usize = 64;

struct Ray {
    direction: Vec<f64>,
    /// The density must fall faster than this power of the distance.
    power: f64,
}

enum Tail {
    Heavy,
    Undefined,
}

/// Says why the density has no finite integral, if that shows from one of `origins`. Those hold covariates too.
pub(crate) fn find_infinite_mass(
    density: &Density,
    names: &ColumnNames,
    origins: &[Vec<f64>],
    scales: &[f64],
) -> Option<Message> {
    let domain = &names.coding.domain;
    let too_steep = |path: &Approach| {
        let values = density.at_points(&path.near_points());
        values[1][0] == f64::INFINITY || values[1][0] - values[0][0] > (1.0 - 1e-3) * Approach::RATIO.ln()
    };
    let pole = origins.iter().flat_map(|origin| domain.approaches(origin, density.dimension)).find(too_steep);
    let fault = match pole {
        Some(path) => {
            message!("it rises so fast towards {} that its integral is infinite", path.place(&names.columns))
        }
        None => heavy_tail(density, names, origins, scales)?,
    };
    Some(message!("not a density on {domain}: {}", fault))
}

fn heavy_tail(
    density: &Density,
    names: &ColumnNames,
    origins: &[Vec<f64>],
    scales: &[f64],
) -> Option<Message> {
    let (dimension, columns) = (density.dimension, &names.columns);
    let domain = Some(&names.coding.domain).filter(|it| it.is_box())?;
    let bounded: Vec<[bool; 2]> =
        (0..dimension).map(|axis| domain.axis(axis).range().map(f64::is_finite)).collect();
    let open = bounded.iter().filter(|it| **it != [true, true]).count();
    let snap = |axis: usize, step: f64| if domain.axis(axis).is_discrete() { step.round() } else { step };
    let (tail, ray) = origins.iter().filter(|_| open > 0).find_map(|origin| {
        let at = |direction: &[f64], radius: f64| {
            let mut point = origin.clone();
            (0..dimension).for_each(|j| point[j] += snap(j, radius * direction[j] * scales[j]));
            point
        };
        let mut rays = rays(dimension, flattest_directions(density, &at, scales));
        for Ray { direction, power } in &mut rays {
            *power = power.min(open as f64);
            for (step, bounded) in direction.iter_mut().zip(&bounded).filter(|it| *it.1 != [false, false]) {
                *step = step.abs() * (f64::from(bounded[0]) - f64::from(bounded[1]));
            }
        }
        rays.retain(|ray| ray.direction.iter().any(|it| it.abs() > 1e-3));
        // From whole numbers, round radii would land on the poles of lgamma, and miss the growth between them.
        let radii = || (0..RADII).map(|step| 10f64.powf(f64::from(step) / 2.0 + 0.003)).chain(REMOTE);
        rays.chunks(64).find_map(|rays| {
            let points: Vec<Vec<f64>> =
                rays.iter().flat_map(|ray| radii().map(|r| at(&ray.direction, r))).collect();
            let log_values: Vec<f64> = density.at_points(&points).iter().map(|values| values[0]).collect();
            let mut profiles = rays.iter().zip(log_values.chunks(RADII as usize + REMOTE.len()));
            profiles.find_map(|(ray, profile)| Some((judge(profile, ray.power)?, ray.direction.clone())))
        })
    })?;
    let main = (0..dimension).max_by(|a, b| ray[*a].abs().total_cmp(&ray[*b].abs()))?;
    let towards = format!("as `{}` {}", columns[main], if ray[main] > 0.0 { "rises" } else { "falls" });
    Some(match tail {
        Tail::Heavy => message!("it does not fall fast enough {towards}, so its integral is infinite"),
        Tail::Undefined => {
            message!("its formula stops being defined {towards}, so state that edge with {}", Setting::Domain)
        }
    })
}

/// Along one line a density need only fall faster than 1/r; in a random direction it must beat r⁻ᵈ.
fn rays(dimension: usize, special: Vec<Vec<f64>>) -> Vec<Ray> {
    let both_ways =
        axes(dimension).chain(special).flat_map(|it| [it.iter().map(|value| -value).collect(), it]);
    let mut rays: Vec<Ray> = both_ways.map(|direction| Ray { direction, power: 1.0 }).collect();
    let mut random = Stream::Rays.generator(0, 0);
    for _ in 0..if dimension > 1 { RANDOM_RAYS } else { 0 } {
        let direction = StandardNormal.sample_iter(&mut random).take(dimension).collect();
        rays.push(Ray { direction, power: dimension as f64 });
    }
    rays
}

fn axes(dimension: usize) -> impl Iterator<Item = Vec<f64>> {
    (0..dimension).map(move |axis| (0..dimension).map(|j| f64::from(j == axis)).collect())
}

/// The top eigenvectors of the Hessian of log q: random rays would miss a narrow ridge or saddle.
fn flattest_directions(
    density: &Density,
    at: &dyn Fn(&[f64], f64) -> Vec<f64>,
    scales: &[f64],
) -> Vec<Vec<f64>> {
    let dimension = density.dimension;
    if dimension == 1 {
        return Vec::new();
    }
    let values = density
        .at_points(&axes(dimension).flat_map(|axis| [at(&axis, 1.0), at(&axis, -1.0)]).collect::<Vec<_>>());
    let change = |i: usize, j: usize| (values[2 * i][1 + j] - values[2 * i + 1][1 + j]) * scales[j];
    let hessian = Mat::from_fn(dimension, dimension, |i, j| change(i, j) + change(j, i));
    let Some(Ok(eigen)) = hessian.is_all_finite().then(|| hessian.self_adjoint_eigen(Side::Lower)) else {
        return Vec::new();
    };
    (0..dimension).rev().take(3).map(|k| eigen.U().col(k).iter().copied().collect()).collect()
}

fn judge(profile: &[f64], power: f64) -> Option<Tail> {
    const VANISHED: f64 = 700.0;
    let (profile, remote) = profile.split_at(RADII as usize);
    // Where linear terms cancel, their rounding error stays well below this.
    if remote[0] > profile[0] && remote[1] > 1e4 * REMOTE[1] {
        return Some(Tail::Heavy);
    }
    let defined = profile.iter().position(|value| value.is_nan()).unwrap_or(profile.len());
    match profile[..defined] {
        [.., f64::NEG_INFINITY] => None,
        // A formula may overflow into NaN long after the density has vanished.
        [first, .., last] if defined < profile.len() && last < first - VANISHED => None,
        _ if defined < profile.len() => Some(Tail::Undefined),
        // Two factors of ten lie between these, enough to outweigh a bounded ripple.
        [.., inner, _, _, _, outer] if (outer - inner) / 100f64.ln() < -power - 1e-3 => None,
        // The ray climbs towards a distant mode, and falls beyond it.
        [first, .., inner, _, _, _, outer]
            if outer > inner
                && (f64::MIN..first - VANISHED).contains(&remote[0])
                && remote[1] <= remote[0] =>
        {
            None
        }
        _ => Some(Tail::Heavy),
    }
}
