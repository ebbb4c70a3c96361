//! Every function's name. Go recovers from a panic in a template function, so most `must` forms are mere aliases.

use gotemplate::{Functions, Int64, List, Map, Rest, Result, Str, Value};
use sha1::Sha1;
use sha2::{Sha256, Sha512};

use crate::functions::crypto::{aes, certificates, keys, passwords};
use crate::functions::{
    case, charged, convert, dates, defaults, dicts, encoding, environment, lists, math, random, reflection, regex,
    semver, strings, urls, words,
};
use crate::go::path;
use crate::go::time::Time;
use crate::helm::{json, toml, yaml};

macro_rules! table {
    ($($($name:literal)|+ => $function:expr,)*) => {{
        let mut functions = Functions::new();
        $(for name in [$($name),+] {
            functions.add(name, $function);
        })*
        functions
    }};
}

/// All that Helm offers but `include`, `tpl`, `required` and `lookup`.
pub fn functions() -> Functions {
    table! {
        // Strings
        "hello" => || "Hello!",
        "trim" => charged(strings::trim),
        "trimAll" | "trimall" => strings::trim_all,
        "trimPrefix" => strings::trim_prefix,
        "trimSuffix" => strings::trim_suffix,
        "contains" => strings::contains,
        "hasPrefix" => |prefix: Str, text: Str| text.starts_with(&prefix),
        "hasSuffix" => |suffix: Str, text: Str| text.ends_with(&suffix),
        "trunc" => strings::trunc,
        "substr" => strings::substr,
        "repeat" => strings::repeat,
        "indent" => strings::indent,
        "nindent" => strings::nindent,
        "replace" => strings::replace,
        "join" => strings::join,
        "quote" => strings::quote,
        "squote" => strings::squote,
        "cat" => strings::cat,
        "split" => strings::split,
        "splitn" => strings::splitn,
        "splitList" => strings::split_list,
        "plural" => |one: Str, many: Str, count: i64| if count == 1 { one } else { many },
        "nospace" => charged(words::nospace),
        "initials" => charged(words::initials),
        "abbrev" => words::abbrev,
        "abbrevboth" => words::abbrev_both,
        "wrap" => words::wrap,
        "wrapWith" => words::wrap_with,
        "upper" => charged(case::upper),
        "lower" => charged(case::lower),
        "title" => charged(case::title),
        "untitle" => charged(case::untitle),
        "swapcase" => charged(case::swap),
        "camelcase" => case::camel,
        "snakecase" => case::snake,
        "kebabcase" => case::kebab,

        // Conversions
        "toString" => convert::to_string,
        "toStrings" => convert::to_strings,
        "int" => |value: Value| convert::integer(&value),
        "int64" => |value: Value| Int64(convert::integer(&value)),
        "float64" => |value: Value| convert::float(&value),
        "atoi" => charged(convert::atoi),
        "toDecimal" => convert::from_octal,

        // Arithmetic
        "add" => math::add,
        "add1" => math::add1,
        "sub" => math::sub,
        "mul" => math::mul,
        "div" => math::div,
        "mod" => math::modulo,
        "max" | "biggest" => math::max,
        "min" => math::min,
        "addf" => math::addf,
        "add1f" => math::add1f,
        "subf" => math::subf,
        "mulf" => math::mulf,
        "divf" => math::divf,
        "maxf" => math::maxf,
        "minf" => math::minf,
        "ceil" => |value: Value| convert::float(&value).ceil(),
        "floor" => |value: Value| convert::float(&value).floor(),
        "round" => math::round,
        "until" => math::until,
        "untilStep" => math::until_step,
        "seq" => math::seq,

        // Choices
        "default" => defaults::default,
        "empty" => defaults::empty,
        "coalesce" => defaults::coalesce,
        "any" => defaults::any,
        "all" => defaults::all,
        "ternary" => |yes: Value, no: Value, condition: bool| if condition { yes } else { no },
        "fail" => |message: Str| -> Result<Str> { Err(gotemplate::Error::raised(message)) },

        // Reflection
        "typeOf" => |value: Value| value.type_name(),
        "typeIs" => |name: Str, value: Value| name == value.type_name(),
        "typeIsLike" => reflection::type_is_like,
        "kindOf" => |value: Value| value.kind().name(),
        "kindIs" => |name: Str, value: Value| name == value.kind().name(),
        "deepEqual" => reflection::deep_equal,
        "deepCopy" | "mustDeepCopy" => reflection::deep_copy,

        // Lists
        "list" | "tuple" => |items: Rest<Value>| List::new(items.0),
        "append" | "mustAppend" | "push" | "mustPush" => lists::append,
        "prepend" | "mustPrepend" => lists::prepend,
        "concat" => lists::concat,
        "first" | "mustFirst" => lists::first,
        "last" | "mustLast" => lists::last,
        "rest" | "mustRest" => lists::rest,
        "initial" | "mustInitial" => lists::initial,
        "reverse" | "mustReverse" => lists::reverse,
        "has" | "mustHas" => lists::has,
        "compact" | "mustCompact" => lists::compact,
        "uniq" | "mustUniq" => lists::uniq,
        "without" | "mustWithout" => lists::without,
        "slice" | "mustSlice" => lists::slice,
        "chunk" | "mustChunk" => lists::chunk,
        "sortAlpha" => lists::sort_alpha,

        // Dictionaries
        "dict" => dicts::dict,
        "get" => dicts::get,
        "set" => dicts::set,
        "unset" => dicts::unset,
        "hasKey" => |dict: Map, key: Str| dict.contains_key(key),
        "pluck" => dicts::pluck,
        "keys" => dicts::keys,
        "values" => dicts::values,
        "pick" => dicts::pick,
        "omit" => dicts::omit,
        "dig" => dicts::dig,
        "merge" | "mustMerge" => dicts::merge,
        "mergeOverwrite" | "mustMergeOverwrite" => dicts::merge_overwrite,

        // Encodings and checksums
        "b64enc" => encoding::b64enc,
        "b64dec" => charged(encoding::b64dec),
        "b32enc" => encoding::b32enc,
        "b32dec" => charged(encoding::b32dec),
        "sha1sum" => encoding::checksum::<Sha1>,
        "sha256sum" => encoding::checksum::<Sha256>,
        "sha512sum" => encoding::checksum::<Sha512>,
        "adler32sum" => encoding::adler32,

        // Paths and URLs
        "base" | "osBase" => charged(|text: Str| Str::from(path::base(&text))),
        "dir" | "osDir" => charged(|text: Str| path::dir(&text)),
        "ext" | "osExt" => charged(|text: Str| Str::from(path::ext(&text))),
        "clean" | "osClean" => charged(|text: Str| path::clean(&text)),
        "isAbs" | "osIsAbs" => |text: Str| text.starts_with(b"/"),
        "urlParse" => urls::parse,
        "urlJoin" => urls::join,
        // As in Helm without `--enable-dns`.
        "getHostByName" => |_: Str| "",

        // Regular expressions
        "regexMatch" => regex::is_match,
        "mustRegexMatch" => regex::must_match,
        "regexFind" | "mustRegexFind" => regex::find,
        "regexFindAll" | "mustRegexFindAll" => regex::find_all,
        "regexSplit" | "mustRegexSplit" => regex::split,
        "regexReplaceAll" | "mustRegexReplaceAll" => regex::replace_all,
        "regexReplaceAllLiteral" | "mustRegexReplaceAllLiteral" => regex::replace_all_literal,
        "regexQuoteMeta" => charged(regex::quote_meta),

        // Versions
        "semver" => semver::parse,
        "semverCompare" => semver::compare,

        // Dates
        "now" => dates::now,
        "ago" => dates::ago,
        "date" => dates::date,
        "dateInZone" | "date_in_zone" => dates::date_in_zone,
        "htmlDate" => dates::html_date,
        "htmlDateInZone" => dates::html_date_in_zone,
        "toDate" => dates::to_date,
        "mustToDate" => dates::must_to_date,
        "dateModify" | "date_modify" => dates::modify,
        "mustDateModify" | "must_date_modify" => dates::must_modify,
        "unixEpoch" => |time: std::rc::Rc<Time>| time.unix.to_string(),
        "duration" => dates::duration,
        "durationRound" => dates::duration_round,

        // Random values
        "randAlphaNum" => random::string_of(u8::is_ascii_alphanumeric),
        "randAlpha" => random::string_of(u8::is_ascii_alphabetic),
        "randNumeric" => random::string_of(u8::is_ascii_digit),
        "randAscii" => random::string_of(u8::is_ascii),
        "randBytes" => random::bytes,
        "randInt" => random::integer,
        "shuffle" => random::shuffle,
        "uuidv4" => random::uuid,

        // Cryptography
        "bcrypt" => passwords::bcrypt,
        "htpasswd" => passwords::htpasswd,
        "derivePassword" => passwords::derive,
        "encryptAES" => aes::encrypt,
        "decryptAES" => aes::decrypt,
        "genPrivateKey" => keys::generate,
        "genCA" => certificates::authority,
        "genCAWithKey" => certificates::authority_with_key,
        "genSelfSignedCert" => certificates::self_signed,
        "genSelfSignedCertWithKey" => certificates::self_signed_with_key,
        "genSignedCert" => certificates::signed,
        "genSignedCertWithKey" => certificates::signed_with_key,
        "buildCustomCert" => certificates::custom,

        // Data formats. `mustToYaml` and `mustToToml` come from Helm 4.
        "toJson" => json::to_json,
        "mustToJson" => json::must_to_json,
        "toPrettyJson" => json::to_pretty_json,
        "mustToPrettyJson" => json::must_to_pretty_json,
        "toRawJson" | "mustToRawJson" => json::must_to_raw_json,
        "fromJson" => json::from_json,
        "mustFromJson" => json::must_from_json,
        "fromJsonArray" => json::from_json_array,
        "toYaml" => yaml::to_yaml,
        "mustToYaml" => yaml::must_to_yaml,
        "toYamlPretty" => yaml::to_yaml_pretty,
        "fromYaml" => yaml::from_yaml,
        "fromYamlArray" => yaml::from_yaml_array,
        "toToml" => toml::to_toml,
        "mustToToml" => toml::must_to_toml,
        "fromToml" => toml::from_toml,
    }
}

/// Adds `env` and `expandenv`, which Helm keeps from charts.
pub fn add_env(functions: &mut Functions) {
    functions.add("env", environment::env).add("expandenv", environment::expandenv);
}
