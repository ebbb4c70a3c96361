use crate::{Function, Type};

/// Go's `reflect.Kind`, as far as templates can meet it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    Bool,
    Int,
    Int64,
    Uint8,
    Uint64,
    Float64,
    Complex128,
    String,
    Slice,
    Map,
    Struct,
    Pointer,
}

impl Kind {
    /// What `kindOf` prints.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Invalid => "invalid",
            Kind::Bool => "bool",
            Kind::Int => "int",
            Kind::Int64 => "int64",
            Kind::Uint8 => "uint8",
            Kind::Uint64 => "uint64",
            Kind::Float64 => "float64",
            Kind::Complex128 => "complex128",
            Kind::String => "string",
            Kind::Slice => "slice",
            Kind::Map => "map",
            Kind::Struct => "struct",
            Kind::Pointer => "ptr",
        }
    }
}

/// The Go type of a list or of a map with string keys. Declare further ones as statics:
///
/// ```text
/// static VALUES: GoType = GoType::new("chartutil.Values", Type::Any).with_methods(|name| match name {
///     "AsMap" => Some(Function::new(|this: Map| this)),
///     _ => None,
/// });
/// ```
pub struct GoType {
    pub name: &'static str,
    /// Gives the zero value that a missing key yields, and decides which parameters accept the container.
    pub element: Type,
    /// Finds a method, whose first parameter is the receiver.
    pub method: fn(&str) -> Option<Function>,
}

impl GoType {
    pub const LIST: &GoType = &GoType::new("[]interface {}", Type::Any);
    pub const STRINGS: &GoType = &GoType::new("[]string", Type::String);
    pub const INTS: &GoType = &GoType::new("[]int", Type::Int);
    /// Its items are [`Value::Uint8`](crate::Value::Uint8).
    pub const BYTES: &GoType = &GoType::new("[]uint8", Type::Uint8);
    pub const LISTS: &GoType = &GoType::new("[][]interface {}", Type::List);
    pub const MAP: &GoType = &GoType::new("map[string]interface {}", Type::Any);
    pub const STRING_MAP: &GoType = &GoType::new("map[string]string", Type::String);

    pub const fn new(name: &'static str, element: Type) -> GoType {
        GoType { name, element, method: |_| None }
    }

    pub const fn with_methods(self, method: fn(&str) -> Option<Function>) -> GoType {
        GoType { method, ..self }
    }
}

impl PartialEq for GoType {
    fn eq(&self, other: &GoType) -> bool {
        self.name == other.name
    }
}
