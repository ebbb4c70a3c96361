//! A short template must not be able to take much time or memory.

use gotemplate::ErrorKind;

fn assert_refused(source: &str) {
    let error = crate::render(source).map(|output| output.len()).expect_err(source);
    assert_eq!(error.kind(), ErrorKind::Limit, "{source}: {error}");
}

#[test]
fn results_far_larger_than_their_arguments_are_refused() {
    for expression in [
        r#"repeat 9223372036854775807 "ab""#,
        r#"indent 9223372036854775807 "a\nb""#,
        r#"nindent 1000000 (repeat 1000000 "\n")"#,
        "until 9223372036854775807",
        "untilStep -9223372036854775807 9223372036854775807 1",
        "seq 1000000000",
        "randAlphaNum 1000000000",
        "randBytes 9223372036854775807",
        r#"replace "" $long $long"#,
        r#"replace "a" $long $long"#,
        "join $long (until 1000)",
        "wrapWith 1 $long $long",
        r#"regexReplaceAll "a" $long $long"#,
        r#"regexReplaceAllLiteral "" $long $long"#,
        r#"regexReplaceAll "^a{1000}" (trunc 1000 $long) (repeat 200000 "$0")"#,
        r#"upper (repeat 50 $long)"#,
        r#"snakecase (repeat 50 $long)"#,
        r#"quote (repeat 50 $long)"#,
        r#"fromToml (repeat 50 $long)"#,
        r#"regexMatch "(a?){1000}" (repeat 5 $long)"#,
    ] {
        assert_refused(&format!(r#"{{{{ $long := repeat 1000000 "a" }}}}{{{{ {expression} }}}}"#));
    }
}

#[test]
fn doubling_a_list_is_refused() {
    assert_refused("{{ $list := list 1 }}{{ range until 64 }}{{ $list = concat $list $list }}{{ end }}");
}

#[test]
fn a_map_that_contains_itself_is_refused() {
    for expression in [
        "deepCopy $a",
        "deepEqual $a $b",
        "has $a (list $b)",
        "merge $a $b",
        "mergeOverwrite $a $b",
        "toString $a",
        "toJson $a",
        "toYaml $a",
        "toYamlPretty $a",
        "toToml $a",
    ] {
        let cycles = r#"{{ $a := dict }}{{ $b := dict }}{{ $_ := set $a "k" $a }}{{ $_ := set $b "k" $b }}"#;
        assert_refused(&format!("{cycles}{{{{ $_ := {expression} }}}}"));
    }
}

#[test]
fn deeply_nested_text_does_not_overflow_the_stack() {
    assert_eq!(crate::render(r#"{{ print "a = " (repeat 100000 "[") | fromToml | keys }}"#).unwrap(), "[Error]");
    assert_eq!(crate::render(r#"{{ print (repeat 100000 "a.") "a = 1" | fromToml | keys }}"#).unwrap(), "[Error]");
    assert!(crate::render(r#"{{ regexFind (print (repeat 5000 "(?:") (repeat 5000 ")")) "" }}"#).is_err());
}

#[test]
fn extreme_arguments_do_not_panic() {
    let functions = sprig::functions();
    let numbers = ["-9223372036854775808", "9223372036854775807"];
    for (a, b) in numbers.iter().flat_map(|a| numbers.iter().map(move |b| (a, b))) {
        for call in [
            "trunc A .text",
            "substr A B .text",
            "abbrevboth A B .text",
            "wrap A .text",
            "splitn .text A .text",
            "slice .list A B",
            "chunk A .list",
            "round A B",
            "untilStep A B B",
            "seq A B B",
            "randInt A B",
            r#"regexSplit "l" .text A"#,
            r#"dateInZone "2006 002 Mon MST" A "Asia/Tokyo""#,
            "ago A",
            "duration (int64 A)",
            "durationRound (int64 A)",
            "now.AddDate A B A",
            "(now.Add A).Round B",
            "((now.Add A).Sub now).Round B",
            r#"genCAWithKey "a" A (genPrivateKey "ed25519")"#,
        ] {
            let source = format!("{{{{ {} }}}}", call.replace(" A", &format!(" {a}")).replace(" B", &format!(" {b}")));
            if let Err(error) = crate::render_with(&functions, &source, false) {
                assert_ne!(error.kind(), ErrorKind::Syntax, "{source}: {error}");
            }
        }
    }
}

#[test]
fn a_large_class_may_be_repeated_as_often_as_in_go() {
    for (call, expected) in [
        (r#"regexMatch `^[\p{L}\p{N}]{1,300}$` "a""#, "true"),
        (r#"regexMatch `^\pL{1,1000}$` (repeat 250 "aé語я")"#, "true"),
        (r#"regexMatch `^\pL{1,1000}$` (repeat 1001 "é")"#, "false"),
        (r#"regexMatch `^\pL{1,1000}$` "a1""#, "false"),
        (r#"regexMatch `^\pL{1,1000}$` """#, "false"),
        (r#"regexReplaceAll `(\pN{1,500})?(\pL{1,1000})` "é-語" "<$1$2>""#, "<é>-<語>"),
    ] {
        assert_eq!(crate::render(&format!("{{{{ {call} }}}}")).unwrap(), expected, "{call}");
    }
}

#[test]
fn a_pattern_past_a_limit_is_an_error_and_not_a_mismatch() {
    for (pattern, limit) in [
        (r#"repeat 40000 "a""#, "32768 bytes"),
        (r#"repeat 251 "(a?)""#, "250 groups"),
        (r#"repeat 30 "a{0,1000}""#, "20000 states"),
        (r#"print (repeat 300 "(?:") (repeat 300 ")")"#, "250 levels"),
    ] {
        let error = crate::render(&format!(r#"{{{{ regexMatch ({pattern}) "a" }}}}"#)).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.message().contains(limit), "{pattern}: {error}");
    }
}
