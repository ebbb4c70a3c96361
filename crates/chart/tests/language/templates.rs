//! Generates templates. Most arguments have the type that their function wants, so that most templates run to the end.

use crate::random::{self, Random};

pub const VALUES: &str = r#"
text: héllo wörld
empty: ""
two: 2
half: 2.5
million: 1000000
"yes": true
list: [1, two, null, {k: v}, [x]]
words: [b, a, "", b]
map: {a: 1, b: {c: d, z: 0}, f: [g], "on": "off"}
other: {a: "", b: {c: false, z: 1}, f: [], "n": {}}
"#;

/// By the type of the result: functions with their parameters. Left out is what is random or reads the clock, and what
/// `helm lint` treats differently (`fail`, `required`). Maps are copied before a merge, since a cycle would crash Helm.
///
/// `a`ny, `b`ool, `i`nt, `n`umber, `s`tring, `l`ist, `m`ap, `t`ime; and the strings `R`egex, `V`ersion, `C`onstraint,
/// `L`ayout, `D`uration, `U`RL, `F`ormat, `Y`AML, `K`ey, `N`umeral and `Z`one.
#[rustfmt::skip]
const CALLS: [(char, &str); 8] = [
    ('s', "trim s¦trimAll s s¦trimPrefix s s¦trimSuffix s s¦trunc i s¦substr i i s¦repeat 2 s¦indent 2 s¦nindent 1 s¦\
        replace s s s¦join s a¦quote a¦quote a a¦squote a a¦cat a a a¦plural s s i¦nospace s¦initials s¦abbrev i s¦\
        abbrevboth i i s¦wrap i s¦wrapWith i s s¦upper s¦lower s¦title s¦untitle s¦swapcase s¦camelcase s¦snakecase s¦\
        kebabcase s¦toString a¦seq i i¦seq i i i¦typeOf a¦kindOf a¦b64enc s¦b64dec s¦b32enc s¦b32dec s¦sha1sum s¦\
        adler32sum s¦base s¦dir s¦ext s¦clean s¦urlJoin (urlParse U )¦toJson (urlParse U )¦regexFind R s¦\
        regexReplaceAll R s s¦regexReplaceAll R s `<$0$1${n}>`¦regexReplaceAllLiteral R s s¦regexQuoteMeta s¦\
        toString (semver V )¦date L t¦dateInZone L t Z¦duration N¦durationRound D¦unixEpoch t¦toJson a¦toPrettyJson a¦\
        toRawJson a¦toYaml a¦toYaml m¦toYamlPretty a¦toToml m¦print a a¦println a a¦printf F a¦printf F a a¦html a¦js a¦\
        urlquery a¦include `helper` a¦tpl `{{ .a }}{{ include \"helper\" .b }}` m"),
    ('b', "eq s s¦eq a a¦eq n n n¦ne s s¦lt i i¦le s s¦gt n n¦ge i i¦not a¦empty a¦any a a¦all a a¦contains s s¦\
        hasPrefix s s¦hasSuffix s s¦hasKey m K¦has a l¦deepEqual a a¦kindIs `map` a¦typeIs `string` a¦isAbs s¦\
        regexMatch R s¦mustRegexMatch R s¦semverCompare C V¦semverCompare C V¦semverCompare C V"),
    ('i', "len l¦len m¦len K¦int (mod n 9)¦int (mod (atoi N ) 9)¦(semver V ).Compare (semver V )"),
    ('n', "add n n¦add1 a¦sub n n¦mul n n¦div n n¦mod n n¦max n a¦min n n¦addf n n¦subf n n¦mulf n n¦divf n n¦maxf n n¦\
        minf n a¦ceil n¦floor n¦round n i¦int a¦int N¦int64 N¦float64 N¦float64 a¦atoi N¦toDecimal N"),
    ('l', "list¦list a¦list a a a¦append l a¦prepend l a¦concat l l¦rest l¦initial l¦reverse l¦compact l¦uniq l¦\
        without l a¦slice l 0 1¦chunk 2 l¦sortAlpha (toStrings a )¦sortAlpha (keys m )¦splitList s s¦until i¦\
        untilStep i i i¦pluck K m m¦regexFindAll R s i¦regexSplit R s i¦fromYamlArray (toYaml l )¦fromJsonArray (toJson a )"),
    ('m', "dict¦dict K a¦dict K a K a¦dict K m¦set m K s¦unset m K¦pick m K K¦omit m K¦deepCopy m¦\
        merge (deepCopy m ) (deepCopy m )¦mergeOverwrite (deepCopy m ) (deepCopy m )¦fromYaml (toYaml m )¦\
        fromJson (toJson m )¦omit (fromToml (toToml m )) `Error`¦omit (fromYaml Y ) `Error`"),
    ('t', "toDate `2006-01-02T15:04:05.999Z07:00` `2021-03-04T17:06:07.25+02:00`¦dateModify D t¦\
        toDate `2006-01-02` `1999-12-31`"),
    ('a', "default a a¦coalesce a a a¦ternary a a b¦and a a¦or a a¦first l¦last l¦get m K¦index m K¦index l 0¦\
        dig K K a m¦split s s¦splitn s i s"),
];

fn literals(kind: char) -> &'static str {
    match kind {
        's' => "$.Values.text¦$.Values.empty¦$.Values.map.b.c¦$.Chart.Name¦$s",
        'b' => "true¦false¦$.Values.yes",
        'i' => "0¦1¦2¦3¦4¦5¦7¦12¦-1¦-2",
        'n' => "1¦3¦-7¦0.1¦2.5¦-0.5¦1e21¦1e-7¦123456.789¦`12`¦$.Values.two¦$.Values.half¦$.Values.million",
        'l' => "$.Values.list¦$.Values.words¦$.Values.other.f¦$l",
        'm' => "$.Values.map¦$.Values.other¦$.Values.map.b¦$m",
        't' => "(toDate `2006-01-02` `2024-02-29`)",
        _ => "nil¦.¦$a¦$a¦$.Values.missing¦$.Values.nothing¦$.Values.map.b.e¦($.Values.missing).x¦$m.a¦$m.b",
    }
}

pub fn constraint(random: &mut Random) -> String {
    let bound = |random: &mut Random| {
        let version = if random.percent(25) { "*¦1.x¦1.2.x¦0.x¦0¦0.0¦1.x-0¦1.2-0" } else { random::VERSION };
        random.piece(random::OPERATOR).to_owned() + random.piece(version)
    };
    let first = bound(random);
    if random.percent(60) { first } else { first + random.piece(" ¦, ¦,¦ || ¦ - ") + &bound(random) }
}

fn special_string(random: &mut Random, kind: char) -> String {
    match kind {
        'R' => random.pieces(random::REGEX, 4),
        'V' => random.piece(random::VERSION).into(),
        'C' => constraint(random),
        'L' => random.pieces(random::LAYOUT, 5),
        'D' => random.pieces(random::DURATION, 3),
        'U' => random.pieces(random::URL, 5),
        'F' => random.pieces(random::VERB, 2),
        'Y' => random.pieces(random::YAML, 6),
        'K' => random.piece("a¦b¦c¦f¦z¦n").into(),
        'N' => random.pieces(random::NUMBER, 3),
        _ => random.piece("UTC¦Asia/Tokyo¦America/New_York¦nowhere").into(),
    }
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap()
}

fn operand(random: &mut Random, mut kind: char, depth: usize) -> String {
    if kind.is_ascii_uppercase() {
        return quoted(&special_string(random, kind));
    }
    if kind == 'a' || (kind != 't' && random.percent(1)) {
        kind = random.pick(&['a', 'a', 's', 's', 'b', 'i', 'n', 'l', 'm']);
    }
    match kind {
        _ if depth > 0 && random.percent(45) => format!("({})", call(random, kind, depth - 1)),
        's' if random.percent(75) => quoted(&random.pieces(random::TEXT, 6)),
        _ => random.piece(literals(kind)).into(),
    }
}

fn call(random: &mut Random, kind: char, depth: usize) -> String {
    let signature = random.piece(CALLS.iter().find(|(result, _)| *result == kind).unwrap().1);
    let parameter = |word: &str| word.parse::<char>().ok().filter(char::is_ascii_alphabetic);
    let words =
        signature.split(' ').map(|word| parameter(word).map_or(word.into(), |kind| operand(random, kind, depth)));
    let mut words: Vec<String> = words.collect();
    if signature.rsplit(' ').next().and_then(parameter).is_some() && random.percent(30) {
        let last = words.pop().unwrap();
        words.insert(0, last + " |");
    }
    words.join(" ")
}

fn action(random: &mut Random, inside: &str) -> String {
    [random.piece("{{ ¦{{ ¦{{- ¦{{"), inside, random.piece(" }}¦ }}¦ -}}¦}}")].concat()
}

fn statement(random: &mut Random, depth: usize, in_range: bool) -> String {
    let kind = random.pick(&['s', 's', 's', 's', 'b', 'b', 'n', 'l', 'm', 'a']);
    let inside = match random.below(if depth == 0 { 12 } else { 15 }) {
        0 => return random.piece(" ¦\n¦ x ¦\n  y\n¦{{/* c */}}¦ {{- /* c */ -}} ").into(),
        1 => {
            let kind = random.pick(&['a', 's', 'l', 'm']);
            format!("${kind} {} {}", random.piece("=¦:="), call(random, kind, 1))
        }
        2 if in_range => random.piece("break¦continue").into(),
        2 => format!("template `helper` {}", operand(random, 'a', 1)),
        3 => format!("printf `%T %#[1]v` ({})", call(random, kind, 1)),
        4..12 => call(random, kind, 2),
        _ => return block(random, depth - 1, in_range),
    };
    action(random, &inside)
}

fn block(random: &mut Random, depth: usize, in_range: bool) -> String {
    let keyword = random.piece("if¦with¦range");
    let is_range = keyword == "range";
    let kind = random.pick(if is_range { &['l', 'm', 'i'] } else { &['a', 'a', 'b'] });
    let variables = random.piece(if is_range && kind != 'i' { "¦$a := ¦$k, $a := ¦$a = " } else { "¦¦$a := " });
    let head = format!("{keyword} {variables}{}", operand(random, kind, 1));
    let mut text = action(random, &head) + &statements(random, depth, in_range || is_range);
    if !is_range && random.percent(25) {
        let head = format!("else {keyword} {}", operand(random, 'a', 1));
        text += &(action(random, &head) + &statements(random, depth, in_range));
    }
    if random.percent(40) {
        text += &(action(random, "else") + &statements(random, depth, in_range));
    }
    text + &action(random, "end")
}

fn statements(random: &mut Random, depth: usize, in_range: bool) -> String {
    (0..=random.below(2)).map(|_| statement(random, depth, in_range)).collect()
}

/// What every template starts with. It sets the nulls, which `helm lint` would drop from a values file.
pub const PRELUDE: &str = r#"{{ $_ := set .Values "nothing" nil }}{{ $_ := set .Values.map.b "e" nil }}{{ define "helper" }}<{{ . }}>{{ end }}{{ $a := 0 }}{{ $s := "Ab c" }}{{ $l := list 1 "a" }}{{ $m := dict "a" 1 }}"#;

/// A template over [`VALUES`], to follow [`PRELUDE`]. The dot is a small map.
pub fn template(random: &mut Random) -> String {
    let body = statements(random, 2, false);
    let damaged = random.damage(&body, random::TEMPLATE);
    // A bare `$` shows the release and addresses, which differ.
    let shows_root = damaged.split('$').skip(1).any(|rest| !rest.starts_with(['a', 's', 'l', 'm', 'k', '1', '.']));
    let body = if random.percent(10) && !shows_root { damaged } else { body };
    format!("{{{{ with .Values.other }}}}{body}{{{{ end }}}}")
}
