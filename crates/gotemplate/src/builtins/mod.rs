//! The functions that every Go template has.

mod access;
mod compare;
mod escape;

use std::sync::{Arc, LazyLock};

use crate::syntax::tree::Callee;
use crate::{Context, Cost, Error, Function, Result, Type, Value, fmt};

/// Built-ins read their arguments in place; the evaluator has checked their number against the parameters.
type Builtin = fn(&Context, &[Value]) -> Result<Value>;

static BUILTINS: LazyLock<foldhash::HashMap<&[u8], Callee>> = LazyLock::new(|| {
    const ONE: &[Type] = &[Type::Any];
    const TWO: &[Type] = &[Type::Any, Type::Any];
    let declare = |is_variadic| {
        move |parameters, builtin: Builtin| {
            let body = Box::new(move |context: &mut Context, arguments: &mut [Value]| builtin(context, arguments));
            Callee::Function(Arc::new(Function { parameters, is_variadic, cost: Cost::of_call(2), body }))
        }
    };
    let (fixed, variadic) = (declare(false), declare(true));
    let table = [
        ("and", Callee::ShortCircuit(false)),
        ("or", Callee::ShortCircuit(true)),
        ("not", fixed(ONE, |_, given| Ok(Value::Bool(!given[0].is_true()?)))),
        ("eq", variadic(TWO, |context, given| compare::equals_any(context, &given[0], &given[1..]).map(Value::Bool))),
        ("ne", fixed(TWO, |context, given| Ok(Value::Bool(!compare::equals(context, &given[0], &given[1])?)))),
        ("lt", fixed(TWO, |context, given| Ok(Value::Bool(compare::is_less(context, &given[0], &given[1])?)))),
        ("le", fixed(TWO, |context, given| Ok(Value::Bool(compare::is_at_most(context, &given[0], &given[1])?)))),
        ("gt", fixed(TWO, |context, given| Ok(Value::Bool(!compare::is_at_most(context, &given[0], &given[1])?)))),
        ("ge", fixed(TWO, |context, given| Ok(Value::Bool(!compare::is_less(context, &given[0], &given[1])?)))),
        ("len", fixed(ONE, |_, given| access::length(&given[0]))),
        ("index", variadic(TWO, |_, given| access::index(&given[0], &given[1..]))),
        ("slice", variadic(TWO, |_, given| access::slice(&given[0], &given[1..]))),
        ("call", variadic(TWO, |_, given| call(&given[0]))),
        ("print", variadic(ONE, |context, given| fmt::sprint(context.budget(), given).map(Value::Str))),
        ("println", variadic(ONE, |context, given| fmt::sprintln(context.budget(), given).map(Value::Str))),
        ("printf", variadic(&[Type::String, Type::Any], printf)),
        ("html", variadic(ONE, |context, given| escape::apply(context.budget(), given, escape::html))),
        ("js", variadic(ONE, |context, given| escape::apply(context.budget(), given, escape::javascript))),
        ("urlquery", variadic(ONE, |context, given| escape::apply(context.budget(), given, escape::query))),
    ];
    table.into_iter().map(|(name, callee)| (name.as_bytes(), callee)).collect()
});

pub(crate) fn find(name: &[u8]) -> Option<Callee> {
    BUILTINS.get(name).cloned()
}

fn printf(context: &Context, given: &[Value]) -> Result<Value> {
    fmt::sprintf(context.budget(), given[0].as_str().map_or(&[], |format| format), &given[1..]).map(Value::Str)
}

/// No value is a function, so `call` can only fail.
fn call(callee: &Value) -> Result<Value> {
    if callee.is_nil() {
        return Err(Error::new("call of nil"));
    }
    Err(Error::new(format_args!("non-function of type {}", callee.type_name())))
}
