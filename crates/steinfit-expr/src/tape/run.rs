//! The interpreter. Everything here must inline into `run_blocks` or `apart`, which are compiled once for each SIMD level.

use elem_simd_math::f64x::u10 as math;
use fearless_simd::{Level, dispatch, prelude::*};

use super::{BoundTape, Formula, Operand, Step};
use crate::graph::op::{Binary, Unary};

/// Doubles in the widest vector, and in a cache line.
const LANES: usize = 8;
/// Doubles in one turn of a step's loop. With one vector a turn, counting costs as much as the arithmetic.
const STRIDE: usize = 4 * LANES;
/// Doubles that the registers may take: about a first-level cache.
const REGISTER_BUDGET: usize = 5120;

pub(super) fn run(bound: &BoundTape, inputs: &[&[f64]], rows: usize, sums: &mut [f64], stores: &mut [f64]) {
    crate::checkpoint();
    let registers = bound.tape.registers.max(1);
    // A large tape spills from the cache anyway, and short blocks would only add dispatch.
    let shortest = if registers > 1 << 14 { LANES } else { 8 * LANES };
    let block = (REGISTER_BUDGET / registers / STRIDE * STRIDE)
        .clamp(shortest, 512)
        .min(rows.next_multiple_of(LANES));
    if block == 0 {
        return;
    }
    let mut memory = vec![0.0; registers * block + LANES];
    let aligned = memory.as_ptr().align_offset(LANES * size_of::<f64>()).min(LANES);
    let memory = &mut memory[aligned..];
    dispatch!(Level::new(), simd => run_blocks(simd, bound, inputs, rows, block, memory, sums, stores));
}

#[derive(Clone, Copy)]
enum Value<'a> {
    Rows(&'a [f64]),
    Scalar(f64),
}

impl Value<'_> {
    #[inline(always)]
    fn at(self, row: usize) -> f64 {
        match self {
            Self::Rows(values) => values[row],
            Self::Scalar(value) => value,
        }
    }
}

/// The registers on either side of the one being written.
struct Readable<'a> {
    below: &'a [f64],
    above: &'a [f64],
    scalars: &'a [f64],
    block: usize,
    length: usize,
}

impl<'a> Readable<'a> {
    #[inline(always)]
    fn get(&self, operand: Operand) -> Value<'a> {
        match operand {
            Operand::Scalar(index) => Value::Scalar(self.scalars[index as usize]),
            Operand::Register(index) => {
                let start = index as usize * self.block;
                Value::Rows(match start.checked_sub(self.below.len() + self.block) {
                    None => &self.below[start..start + self.length],
                    Some(start) => &self.above[start..start + self.length],
                })
            }
        }
    }
}

#[inline(always)]
#[expect(clippy::too_many_arguments, reason = "the dispatched function takes all its state")]
fn run_blocks<S: Simd>(
    simd: S,
    bound: &BoundTape,
    inputs: &[&[f64]],
    rows: usize,
    block: usize,
    memory: &mut [f64],
    sums: &mut [f64],
    stores: &mut [f64],
) {
    let scalars = bound.scalars.as_slice();
    for start in (0..rows).step_by(block) {
        let count = block.min(rows - start);
        let length = count.next_multiple_of(LANES);
        for step in &bound.tape.steps {
            match *step {
                Step::Compute { register, formula } => {
                    let (below, rest) = memory.split_at_mut(register as usize * block);
                    let (out, above) = rest.split_at_mut(block);
                    let (out, from) = (&mut out[..length], Readable { below, above, scalars, block, length });
                    match formula {
                        Formula::Input(index) => {
                            let column = &inputs[index as usize][start..start + count];
                            out[..count].copy_from_slice(column);
                            out[count..].fill(column[0]);
                        }
                        Formula::Unary(op, a) => unary(simd, op, from.get(a), out),
                        Formula::Binary(op, [a, b]) => binary(simd, op, from.get(a), from.get(b), out),
                        Formula::MulAdd([a, b, c]) => {
                            mul_add(simd, from.get(a), from.get(b), from.get(c), out)
                        }
                        Formula::Select([c, a, b]) => {
                            choose(simd, from.get(c), from.get(a), from.get(b), out)
                        }
                    }
                }
                Step::Dot { output, factors } => {
                    let from = Readable { below: memory, above: &[], scalars, block, length: count };
                    if let (Value::Rows(a), Value::Rows(b)) = (from.get(factors[0]), from.get(factors[1])) {
                        sums[output as usize] += total_of_products(simd, a, b);
                    }
                }
                Step::Sum { output, value } | Step::Store { output, value } => {
                    let output = output as usize;
                    let value =
                        Readable { below: memory, above: &[], scalars, block, length: count }.get(value);
                    match (step, value) {
                        (Step::Sum { .. }, Value::Rows(values)) => sums[output] += total(simd, values),
                        (Step::Sum { .. }, Value::Scalar(value)) => sums[output] += value * count as f64,
                        (_, Value::Rows(values)) => {
                            stores[output * rows + start..][..count].copy_from_slice(values)
                        }
                        (_, Value::Scalar(value)) => stores[output * rows + start..][..count].fill(value),
                    }
                }
            }
        }
    }
}

/// Evaluates `$body` for each vector of `$out`, with the named values loaded. The match on each value's
/// kind stands outside the loop, which is therefore compiled once for each combination.
macro_rules! each_vector {
    ($simd:ident, $out:ident, |$($name:ident),+| $body:expr) => {
        each_vector!(@split $simd, $out, $body, [] [] $($name)+)
    };
    (@split $simd:ident, $out:ident, $body:expr, [$($rows:ident)*] [$($scalars:ident)*] $next:ident $($rest:ident)*) => {
        match $next {
            Value::Rows($next) => each_vector!(@split $simd, $out, $body, [$($rows)* $next] [$($scalars)*] $($rest)*),
            Value::Scalar($next) => each_vector!(@split $simd, $out, $body, [$($rows)*] [$($scalars)* $next] $($rest)*),
        }
    };
    (@split $simd:ident, $out:ident, $body:expr, [$($rows:ident)*] [$($scalars:ident)*]) => {{
        $(let $scalars = S::f64s::splat($simd, $scalars);)*
        let in_strides = $out.len() / STRIDE * STRIDE;
        each_vector!(@run $simd, $out, $body, [$($rows)*], STRIDE, 0..in_strides);
        each_vector!(@run $simd, $out, $body, [$($rows)*], LANES, in_strides..$out.len());
    }};
    // Arrays of a known size need no bounds checks, and their loop unrolls.
    (@run $simd:ident, $out:ident, $body:expr, [$($rows:ident)*], $size:ident, $range:expr) => {{
        let (range, width) = ($range, S::f64s::LEN);
        let runs = $out[range.clone()].as_chunks_mut::<$size>().0;
        $(let $rows = &$rows[range.clone()].as_chunks::<$size>().0[..runs.len()];)*
        for run in 0..runs.len() {
            for index in 0..$size / width {
                let lanes = index * width..(index + 1) * width;
                $(let $rows = S::f64s::from_slice($simd, &$rows[run][lanes.clone()]);)*
                $body.store_slice(&mut runs[run][lanes]);
            }
        }
    }};
}

/// The same for a long `$body`, which gains nothing by unrolling. Each is compiled once, as a function of its own.
macro_rules! costly {
    ($simd:ident, $out:ident, |$($name:ident = $value:ident),+| $body:expr) => {
        apart($simd, #[inline(always)] || {
            for (index, out) in $out.chunks_exact_mut(S::f64s::LEN).enumerate() {
                $(let $name = match $value {
                    Value::Rows(rows) => S::f64s::from_slice($simd, &rows[index * out.len()..][..out.len()]),
                    Value::Scalar(value) => S::f64s::splat($simd, value),
                };)+
                $body.store_slice(out);
            }
        })
    };
}

#[inline(never)]
fn apart<S: Simd>(simd: S, work: impl FnOnce()) {
    simd.vectorize(work);
}

#[inline(always)]
fn total<S: Simd>(simd: S, values: &[f64]) -> f64 {
    // One running sum would wait on each addition.
    let (width, mut sums) = (S::f64s::LEN, [S::f64s::splat(simd, 0.0); 4]);
    let mut runs = values.chunks_exact(4 * width);
    for run in &mut runs {
        for (sum, vector) in sums.iter_mut().zip(run.chunks_exact(width)) {
            *sum += S::f64s::from_slice(simd, vector);
        }
    }
    let mut vectors = runs.remainder().chunks_exact(width);
    for vector in &mut vectors {
        sums[0] += S::f64s::from_slice(simd, vector);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum() + vectors.remainder().iter().sum::<f64>()
}

/// The same as the [`total`] of the products, bit for bit.
#[inline(always)]
fn total_of_products<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let (width, mut sums) = (S::f64s::LEN, [S::f64s::splat(simd, 0.0); 4]);
    let (runs, others) = (a.chunks_exact(4 * width), b.chunks_exact(4 * width));
    let (vectors, other_vectors) =
        (runs.remainder().chunks_exact(width), others.remainder().chunks_exact(width));
    let rest: f64 = vectors.remainder().iter().zip(other_vectors.remainder()).map(|(a, b)| a * b).sum();
    for (a, b) in runs.zip(others) {
        for ((sum, a), b) in sums.iter_mut().zip(a.chunks_exact(width)).zip(b.chunks_exact(width)) {
            *sum += S::f64s::from_slice(simd, a) * S::f64s::from_slice(simd, b);
        }
    }
    for (a, b) in vectors.zip(other_vectors) {
        sums[0] += S::f64s::from_slice(simd, a) * S::f64s::from_slice(simd, b);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum() + rest
}

#[inline(always)]
fn unary<S: Simd>(simd: S, op: Unary, a: Value, out: &mut [f64]) {
    let (value, Value::Rows(a)) = (a, a) else { return out.fill(op.apply(a.at(0))) };
    macro_rules! map {
        (|$a:ident| $body:expr) => {
            each_vector!(@split simd, out, $body, [$a] [])
        };
    }
    match op {
        Unary::Exp => map!(|a| math::exp(simd, a)),
        Unary::Log => map!(|a| math::log(simd, a)),
        Unary::Sqrt => map!(|a| a.sqrt()),
        Unary::Abs => map!(|a| a.abs()),
        Unary::Log1p => costly!(simd, out, |a = value| math::log1p(simd, a)),
        Unary::Sin => costly!(simd, out, |a = value| math::sin_deterministic(simd, a)),
        Unary::Cos => costly!(simd, out, |a = value| math::cos_deterministic(simd, a)),
        Unary::Tanh => costly!(simd, out, |a = value| math::tanh(simd, a)),
        Unary::SechSquared => costly!(simd, out, |a = value| {
            let decay = math::exp(simd, a.abs() * -2.0);
            decay * 4.0 / ((decay + 1.0) * (decay + 1.0))
        }),
        Unary::Softplus => costly!(simd, out, |a = value| {
            let zero = S::f64s::splat(simd, 0.0);
            a.simd_gt(zero).select(a, zero) + math::log1p(simd, math::exp(simd, -a.abs()))
        }),
        Unary::Sigmoid => costly!(simd, out, |a = value| (math::exp(simd, -a) + 1.0).recip()),
        Unary::Hold => out.copy_from_slice(a),
        _ => out.iter_mut().zip(a).for_each(|(out, a)| *out = op.apply(*a)),
    }
}

#[inline(always)]
fn binary<S: Simd>(simd: S, op: Binary, a: Value, b: Value, out: &mut [f64]) {
    let [zero, one, nan] = [0.0, 1.0, f64::NAN].map(|value| S::f64s::splat(simd, value));
    match op {
        Binary::Add => each_vector!(simd, out, |a, b| a + b),
        Binary::Sub => each_vector!(simd, out, |a, b| a - b),
        Binary::Mul => each_vector!(simd, out, |a, b| a * b),
        Binary::Div => each_vector!(simd, out, |a, b| a / b),
        Binary::Pow => costly!(simd, out, |a = a, b = b| math::pow(simd, a, b)),
        Binary::Less => {
            each_vector!(simd, out, |a, b| a.simd_lt(b).select(one, a.simd_ge(b).select(zero, nan)))
        }
        Binary::Equal => each_vector!(simd, out, |a, b| {
            a.simd_eq(b).select(one, (a.simd_lt(b) | a.simd_gt(b)).select(zero, nan))
        }),
        Binary::Settle => {
            each_vector!(simd, out, |a, b| a.simd_eq(a).select(a, b.simd_eq(zero).select(zero, nan)))
        }
        Binary::Gate => each_vector!(simd, out, |a, b| a.simd_eq(zero).select(zero, a * b)),
        _ => out.iter_mut().enumerate().for_each(|(row, out)| *out = op.apply(a.at(row), b.at(row))),
    }
}

/// Rounds twice, as the separate steps would, so that fusing never changes a result.
#[inline(always)]
fn mul_add<S: Simd>(simd: S, a: Value, b: Value, c: Value, out: &mut [f64]) {
    each_vector!(simd, out, |a, b, c| a * b + c);
}

#[inline(always)]
fn choose<S: Simd>(simd: S, condition: Value, a: Value, b: Value, out: &mut [f64]) {
    let [zero, one, undefined] = [0.0, 1.0, f64::NAN].map(|value| S::f64s::splat(simd, value));
    each_vector!(simd, out, |condition, a, b| {
        condition.simd_eq(one).select(a, condition.simd_eq(zero).select(b, undefined))
    });
}
