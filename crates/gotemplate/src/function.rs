//! Template functions, declared as plain typed Rust functions.

use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use crate::syntax::tree::Callee;
use crate::{Context, Error, GoType, List, Map, Object, Result, Str, Value, builtins};

/// The Go type of a parameter or of a container's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Any,
    Bool,
    Int,
    Int64,
    Uint8,
    Uint32,
    Float,
    String,
    /// `[]interface {}`
    List,
    /// `[]string`
    Strings,
    /// `[]uint8`
    Bytes,
    /// `map[string]interface {}`
    Map,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Type::Any => "interface {}",
            Type::Uint32 => "uint32",
            other => other.zero().type_name(),
        }
    }

    pub fn zero(self) -> Value {
        match self {
            Type::Any => Value::Nil,
            Type::Bool => Value::Bool(false),
            Type::Int => Value::Int(0),
            Type::Int64 => Value::Int64(0),
            Type::Uint8 => Value::Uint8(0),
            Type::Uint32 => Value::Uint64(0),
            Type::Float => Value::Float(0.0),
            Type::String => Value::Str(Str::default()),
            Type::List => List::nil(GoType::LIST).into(),
            Type::Strings => List::nil(GoType::STRINGS).into(),
            Type::Bytes => List::nil(GoType::BYTES).into(),
            Type::Map => Map::nil(GoType::MAP).into(),
        }
    }
}

/// Go's `int64` as a parameter or result; a bare `i64` is Go's `int`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Int64(pub i64);

impl From<Int64> for Value {
    fn from(number: Int64) -> Value {
        Value::Int64(number.0)
    }
}

/// A final variadic parameter.
pub struct Rest<T>(pub Vec<T>);

impl<T> std::ops::Deref for Rest<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// A Rust type that a function can take. The evaluator first checks or converts each argument to `TYPE` as Go does.
///
/// | Rust | Go |
/// |---|---|
/// | `Value` | `interface{}` |
/// | `Str`, `bool`, `f64` | `string`, `bool`, `float64` |
/// | `i64`, `Int64`, `u32` | `int`, `int64`, `uint32` |
/// | `Map`, `List`, `Vec<Str>` | `map[string]interface{}`, `[]interface{}`, `[]string` |
/// | `Rc<T>` | the object `T` |
/// | `Rest<T>` | `...T` |
pub trait Arg: Sized {
    const TYPE: Type;
    const IS_VARIADIC: bool = false;

    fn from_value(value: Value) -> Result<Self>;

    #[doc(hidden)]
    #[inline]
    fn take(arguments: &mut std::slice::IterMut<'_, Value>) -> Result<Self> {
        Self::from_value(arguments.next().map(std::mem::take).unwrap_or_default())
    }
}

#[cold]
pub(crate) fn wrong_type(expected: &str, got: &str) -> Error {
    Error::new(format_args!("wrong type for value; expected {expected}; got {got}"))
}

macro_rules! arg {
    ($($rust:ty: $go:ident, $pattern:pat => $result:expr;)*) => {$(
        impl Arg for $rust {
            const TYPE: Type = Type::$go;

            #[inline]
            fn from_value(value: Value) -> Result<Self> {
                match value {
                    $pattern => Ok($result),
                    other => Err(wrong_type(Self::TYPE.name(), other.type_name())),
                }
            }
        }
    )*};
}

arg! {
    bool: Bool, Value::Bool(truth) => truth;
    i64: Int, Value::Int(number) => number;
    Int64: Int64, Value::Int64(number) => Int64(number);
    u32: Uint32, Value::Uint64(number) => number as u32;
    f64: Float, Value::Float(number) => number;
    Str: String, Value::Str(text) => text;
    List: List, Value::List(list) => list.with_type(GoType::LIST);
    Vec<Str>: Strings, Value::List(list) => list.iter().filter_map(Value::as_str).cloned().collect();
    Map: Map, Value::Map(map) => map.with_type(GoType::MAP);
}

impl Arg for Value {
    const TYPE: Type = Type::Any;

    #[inline]
    fn from_value(value: Value) -> Result<Value> {
        Ok(value)
    }
}

impl<T: Object> Arg for Rc<T> {
    const TYPE: Type = Type::Any;

    fn from_value(value: Value) -> Result<Rc<T>> {
        let got = value.type_name();
        let object = if let Value::Object(object) = value { (object as Rc<dyn Any>).downcast().ok() } else { None };
        object.ok_or_else(|| Error::new(format_args!("wrong type for value; got {got}")))
    }
}

impl<T: Arg> Arg for Rest<T> {
    const TYPE: Type = T::TYPE;
    const IS_VARIADIC: bool = true;

    fn from_value(value: Value) -> Result<Rest<T>> {
        Ok(Rest(vec![T::from_value(value)?]))
    }

    fn take(arguments: &mut std::slice::IterMut<'_, Value>) -> Result<Rest<T>> {
        let mut rest = Vec::with_capacity(arguments.len());
        for argument in arguments {
            rest.push(T::from_value(std::mem::take(argument))?);
        }
        Ok(Rest(rest))
    }
}

/// What a function can return: anything that converts into a [`Value`], or a [`Result`] of that.
pub trait Return {
    fn into_result(self) -> Result<Value>;
}

impl<T: Into<Value>> Return for T {
    fn into_result(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T: Into<Value>> Return for Result<T> {
    fn into_result(self) -> Result<Value> {
        self.map(Into::into)
    }
}

/// A Rust function or closure that takes an optional `&mut Context` and then up to six [`Arg`]s, and gives a [`Return`].
pub trait Callable<Signature>: Send + Sync + 'static {
    #[doc(hidden)]
    const PARAMETERS: &'static [Type];
    #[doc(hidden)]
    const IS_VARIADIC: bool;
    #[doc(hidden)]
    fn invoke(&self, context: &mut Context, arguments: &mut [Value]) -> Result<Value>;
}

macro_rules! callable {
    ($($arg:ident)*) => {
        impl<Body, Out: Return, $($arg: Arg),*> Callable<fn($($arg),*) -> Out> for Body
        where
            Body: Fn($($arg),*) -> Out + Send + Sync + 'static,
        {
            const PARAMETERS: &'static [Type] = &[$($arg::TYPE),*];
            const IS_VARIADIC: bool = false $(|| $arg::IS_VARIADIC)*;

            fn invoke(&self, _: &mut Context, arguments: &mut [Value]) -> Result<Value> {
                let _remaining = &mut arguments.iter_mut();
                self($($arg::take(_remaining)?),*).into_result()
            }
        }

        impl<Body, Out: Return, $($arg: Arg),*> Callable<(Context, fn($($arg),*) -> Out)> for Body
        where
            Body: Fn(&mut Context, $($arg),*) -> Out + Send + Sync + 'static,
        {
            const PARAMETERS: &'static [Type] = &[$($arg::TYPE),*];
            const IS_VARIADIC: bool = false $(|| $arg::IS_VARIADIC)*;

            fn invoke(&self, context: &mut Context, arguments: &mut [Value]) -> Result<Value> {
                let _remaining = &mut arguments.iter_mut();
                self(context, $($arg::take(_remaining)?),*).into_result()
            }
        }
    };
}

callable!();
callable!(A);
callable!(A B);
callable!(A B C);
callable!(A B C D);
callable!(A B C D E);
callable!(A B C D E F);

/// The steps charged before a call. A function adds to them itself for lists, maps and whatever else it cannot foresee.
#[derive(Clone, Copy)]
pub struct Cost {
    pub call: usize,
    /// For each argument that is a string.
    pub text: fn(&[u8]) -> usize,
}

impl Cost {
    /// That of a function that allocates once or twice, and at most copies or compares its strings.
    pub const PLAIN: Cost = Cost::of_call(4);

    /// That of a function that takes longer to start, but no longer for each byte.
    pub const fn of_call(call: usize) -> Cost {
        Cost { call, text: |text| text.len() / 64 }
    }

    #[inline]
    pub(crate) fn steps(&self, arguments: &[Value]) -> usize {
        self.call + arguments.iter().filter_map(Value::as_str).map(|text| (self.text)(text)).sum::<usize>()
    }
}

type Body = dyn Fn(&mut Context, &mut [Value]) -> Result<Value> + Send + Sync;

/// A function or method with its Go signature.
pub struct Function {
    pub(crate) parameters: &'static [Type],
    pub(crate) is_variadic: bool,
    pub(crate) cost: Cost,
    pub(crate) body: Box<Body>,
}

impl Function {
    pub fn new<Signature, F: Callable<Signature>>(function: F) -> Function {
        Function {
            parameters: F::PARAMETERS,
            is_variadic: F::IS_VARIADIC,
            cost: Cost::PLAIN,
            body: Box::new(move |context, arguments| function.invoke(context, arguments)),
        }
    }

    pub fn costing(self, cost: Cost) -> Function {
        Function { cost, ..self }
    }
}

/// The functions that templates may name, besides Go's built-in ones. Build it once: parsing resolves names in it.
#[derive(Clone, Default)]
pub struct Functions {
    by_name: HashMap<&'static [u8], Arc<Function>>,
}

impl Functions {
    pub fn new() -> Functions {
        Functions::default()
    }

    /// Adds a function, in place of any earlier or built-in one of that name.
    pub fn add<Signature>(&mut self, name: &'static str, function: impl Callable<Signature>) -> &mut Functions {
        self.insert(name, Function::new(function))
    }

    /// [`Functions::add`] for a function that has a [`Cost`] of its own.
    pub fn insert(&mut self, name: &'static str, function: Function) -> &mut Functions {
        self.by_name.insert(name.as_bytes(), Arc::new(function));
        self
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.retain(|known, _| *known != name.as_bytes());
    }

    pub(crate) fn resolve(&self, name: &[u8]) -> Option<Callee> {
        self.by_name.get(name).cloned().map(Callee::Function).or_else(|| builtins::find(name))
    }

    /// The names, in no particular order.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.by_name.keys().filter_map(|name| str::from_utf8(name).ok())
    }
}
