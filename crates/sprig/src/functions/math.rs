//! Arithmetic and sequences. Integers wrap around; the functions ending in `f` compute in decimal.

use gotemplate::fmt::float_steps;
use gotemplate::{Budget, Context, GoType, Int64, List, Rest, Result, Value};

use super::convert::{float, integer};
use crate::go::decimal::Decimal;

const DIVISION_BY_ZERO: &str = "division by zero";

fn fold(first: i64, rest: &[Value], operation: fn(i64, i64) -> i64) -> Int64 {
    Int64(rest.iter().map(integer).fold(first, operation))
}

pub fn add(terms: Rest<Value>) -> Int64 {
    fold(0, &terms, i64::wrapping_add)
}

pub fn add1(term: Value) -> Int64 {
    fold(1, &[term], i64::wrapping_add)
}

pub fn sub(first: Value, second: Value) -> Int64 {
    fold(integer(&first), &[second], i64::wrapping_sub)
}

pub fn mul(first: Value, rest: Rest<Value>) -> Int64 {
    fold(integer(&first), &rest, i64::wrapping_mul)
}

pub fn max(first: Value, rest: Rest<Value>) -> Int64 {
    fold(integer(&first), &rest, i64::max)
}

pub fn min(first: Value, rest: Rest<Value>) -> Int64 {
    fold(integer(&first), &rest, i64::min)
}

fn divisor(value: &Value) -> Result<i64> {
    Ok(Some(integer(value)).filter(|&number| number != 0).ok_or(DIVISION_BY_ZERO)?)
}

pub fn div(first: Value, second: Value) -> Result<Int64> {
    Ok(Int64(integer(&first).wrapping_div(divisor(&second)?)))
}

pub fn modulo(first: Value, second: Value) -> Result<Int64> {
    Ok(Int64(integer(&first).wrapping_rem(divisor(&second)?)))
}

fn fold_decimal(
    context: &Context,
    first: &Value,
    rest: &[Value],
    operation: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Result<f64> {
    let decimal = |value| Decimal::from_float(float(value)).ok_or("cannot compute with NaN or an infinity");
    let mut result = decimal(first)?;
    for operand in rest {
        context.budget().step(32 + result.width() as usize + float_steps(float(operand)))?;
        result = operation(result, decimal(operand)?).ok_or(DIVISION_BY_ZERO)?;
    }
    Ok(result.to_float())
}

pub fn addf(context: &mut Context, terms: Rest<Value>) -> Result<f64> {
    fold_decimal(context, &Value::Int(0), &terms, |a, b| Some(a.plus(b)))
}

pub fn add1f(context: &mut Context, term: Value) -> Result<f64> {
    addf(context, Rest(vec![term, Value::Int(1)]))
}

pub fn subf(context: &mut Context, first: Value, rest: Rest<Value>) -> Result<f64> {
    fold_decimal(context, &first, &rest, |a, b| Some(a.minus(b)))
}

pub fn mulf(context: &mut Context, first: Value, rest: Rest<Value>) -> Result<f64> {
    fold_decimal(context, &first, &rest, |a, b| Some(a.times(b)))
}

pub fn divf(context: &mut Context, first: Value, rest: Rest<Value>) -> Result<f64> {
    fold_decimal(context, &first, &rest, Decimal::over)
}

/// Go's `math.Max`: infinity beats NaN, which beats all else, and 0 beats -0.
fn larger(a: f64, b: f64) -> f64 {
    if a.max(b) != f64::INFINITY && (a.is_nan() || b.is_nan()) {
        f64::NAN
    } else if a == b {
        std::cmp::max_by(a, b, f64::total_cmp)
    } else {
        a.max(b)
    }
}

pub fn maxf(first: Value, rest: Rest<Value>) -> f64 {
    rest.iter().map(float).fold(float(&first), larger)
}

pub fn minf(first: Value, rest: Rest<Value>) -> f64 {
    rest.iter().map(float).fold(float(&first), |a, b| -larger(-a, -b))
}

/// Rounds up when the signed fraction reaches the threshold, so negative numbers always go down.
pub fn round(value: Value, places: i64, threshold: Rest<f64>) -> f64 {
    let scale = 10f64.powi(places.clamp(-400, 400) as i32);
    let scaled = scale * float(&value);
    (if scaled.fract() >= *threshold.first().unwrap_or(&0.5) { scaled.ceil() } else { scaled.floor() }) / scale
}

/// From `start` up to but without `stop`; nothing if `step` leads away from it.
fn steps(budget: &Budget, start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64> + use<>> {
    let leads_there = step != 0 && (step < 0) == (stop < start);
    let count = if leads_there { start.abs_diff(stop).div_ceil(step.unsigned_abs()) as usize } else { 0 };
    budget.reserve_items(count)?;
    Ok((0..count).map(move |position| start.wrapping_add(step.wrapping_mul(position as i64))))
}

pub fn until_step(context: &mut Context, start: i64, stop: i64, step: i64) -> Result<List> {
    Ok(List::typed(GoType::INTS, steps(context.budget(), start, stop, step)?.map(Value::Int).collect()))
}

pub fn until(context: &mut Context, stop: i64) -> Result<List> {
    until_step(context, 0, stop, stop.signum())
}

/// As the shell's `seq`, on one line.
pub fn seq(context: &mut Context, numbers: Rest<i64>) -> Result<String> {
    let (first, step, last) = match numbers[..] {
        [last] => (1, None, last),
        [first, last] => (first, None, last),
        [first, step, last] => (first, Some(step), last),
        _ => return Ok(String::new()),
    };
    let direction = if last < first { -1 } else { 1 };
    let mut text = String::new();
    for number in steps(context.budget(), first, last.wrapping_add(direction), step.unwrap_or(direction))? {
        context.budget().step(3)?;
        text += &format!("{number} ");
    }
    text.pop();
    Ok(text)
}
