//! `.Files`: a map from path to bytes, with methods.

use base64::prelude::{BASE64_STANDARD, Engine};
use gotemplate::{Context, Function, GoType, JsonForm, Kind, List, Map, Object, Result, Str, Type, Value};

use crate::Chart;
use crate::chart::base_name;
use crate::glob::Glob;

static FILES: GoType = GoType::new("engine.files", Type::Bytes).with_methods(|name| match name {
    "Get" => Some(Function::new(|files: Map, path: Str| get(&files, &path))),
    "GetBytes" => Some(Function::new(|files: Map, path: Str| Value::object(Bytes(get(&files, &path))))),
    "Glob" => Some(Function::new(glob)),
    "Lines" => Some(Function::new(lines)),
    "AsConfig" => Some(Function::new(|context: &mut Context, files: Map| by_base_name(context, &files, |data| data))),
    "AsSecrets" => Some(Function::new(|context: &mut Context, files: Map| by_base_name(context, &files, base64))),
    _ => None,
});

/// A `[]byte` that shares the chart's buffer, and becomes a list only if a template looks at single bytes.
struct Bytes(Str);

impl Object for Bytes {
    fn type_name(&self) -> &'static str {
        GoType::BYTES.name
    }

    fn kind(&self) -> Kind {
        Kind::Slice
    }

    fn underlying(&self) -> Result<Option<Value>> {
        Ok(Some(List::bytes(&self.0).into()))
    }

    fn bytes(&self) -> Option<Str> {
        Some(self.0.clone())
    }

    fn json(&self) -> Result<JsonForm> {
        Ok(JsonForm::Value(base64(self.0.clone()).into()))
    }
}

pub(super) fn of(chart: &Chart) -> Map {
    let files = chart.other_files().map(|file| (file.name.as_str(), Value::object(Bytes(file.data.clone()))));
    files.collect::<Map>().with_type(&FILES)
}

fn get(files: &Map, path: &Str) -> Str {
    files.get(path).as_ref().map(content).unwrap_or_default()
}

fn content(file: &Value) -> Str {
    file.downcast::<Bytes>().map(|bytes| bytes.0.clone()).unwrap_or_default()
}

/// As in Helm, a malformed pattern matches every file.
fn glob(context: &mut Context, files: Map, pattern: Str) -> Result<Map> {
    context.budget().step(glob_steps(&files, &pattern))?;
    context.budget().reserve_items(2 * pattern.len())?;
    let glob = Glob::extended(&pattern.to_text());
    let is_match = |path: &Str| glob.as_ref().is_none_or(|glob| glob.matches(&path.to_text()));
    Ok(files.entries().into_iter().filter(|(path, _)| is_match(path)).collect::<Map>().with_type(&FILES))
}

/// A path that lacks the pattern's plain start fails at once. In any other, a wildcard or choice may go on from any byte.
fn glob_steps(files: &Map, pattern: &[u8]) -> usize {
    let start = pattern.split(|byte| !byte.is_ascii() || b"*?[{\\".contains(byte)).next().unwrap_or_default();
    let forks = pattern.iter().filter(|byte| b"*{,".contains(byte)).count();
    let matching = |path: &Str| (16 + path.len()).saturating_mul(8 * forks + pattern.len()) / 32;
    let per_path = |path: &Str| 3 + path.len() / 16 + if path.starts_with(start) { matching(path) } else { 0 };
    files.borrow().keys().map(per_path).fold(pattern.len(), usize::saturating_add)
}

fn lines(context: &mut Context, files: Map, path: Str) -> Result<List> {
    let text = get(&files, &path);
    context.budget().step(text.len() / 16)?;
    context.budget().reserve_items(memchr::memchr_iter(b'\n', &text).count())?;
    let lines = text.split_inclusive(|byte| *byte == b'\n');
    Ok(List::strings(lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line))))
}

/// The files as the `data` of a ConfigMap or Secret; as with `toYaml`, nothing if one cannot be written.
fn by_base_name(context: &Context, files: &Map, encode: fn(Str) -> Str) -> Result<String> {
    let entry = |(path, file): (Str, Value)| (Str::from(base_name(&path.to_text())), encode(content(&file)));
    context.budget().step(4 * files.len())?;
    let data: Map = files.entries().into_iter().map(entry).collect();
    // A budget that ran out fails the call all the same.
    let mut yaml = goyaml::write_yaml(&data.into(), context.budget()).unwrap_or_default();
    yaml.pop();
    Ok(yaml)
}

fn base64(data: Str) -> Str {
    BASE64_STANDARD.encode(data).into()
}
