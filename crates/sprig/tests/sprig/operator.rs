//! What the operator needs beyond Helm: stable renders, the environment, and the parsers on their own.

use crate::{render, render_with};

fn stable(expression: &str) -> String {
    render_with(&sprig::functions(), &format!("{{{{ {expression} }}}}"), true).unwrap().to_string()
}

/// Each call, with the arguments that `@` stands for in turn.
const UNSTABLE_CALLS: &[(&str, &[&str])] = &[
    ("@", &["now", "uuidv4", "ago 0", r#"date "15:04:05.000000" .nil"#, r#"durationRound (toDate "2006" "2000")"#]),
    ("@ 20", &["randAlphaNum", "randAlpha", "randNumeric", "randAscii", "randBytes"]),
    ("randInt @", &["0 1000000000", "1 1000000000", "0 1000000001"]),
    ("shuffle @", &[r#""abcdefghijklmnop""#, r#""bacdefghijklmnop""#]),
    ("bcrypt @", &[r#""a""#, r#""b""#]),
    ("htpasswd @", &[r#""u" "a""#, r#""u" "b""#, r#""v" "a""#]),
    ("encryptAES @", &[r#""k" "a""#, r#""k" "b""#, r#""l" "a""#]),
    ("genPrivateKey @", &[r#""rsa""#, r#""dsa""#, r#""ecdsa""#, r#""ed25519""#]),
    ("(genCA @).Cert", &[r#""a" 1"#, r#""a" 2"#, r#""b" 1"#]),
    (r#"(genCAWithKey "a" 1 (genPrivateKey @)).Cert"#, &[r#""rsa""#, r#""ecdsa""#]),
    (r#"(genSelfSignedCert "a" @ 1).Key"#, &["nil nil", r#"(list "::1") nil"#, r#"nil (list "::1")"#]),
    (r#"(genSignedCert "a" nil nil 1 (genCA @ 1)).Cert"#, &[r#""a""#, r#""b""#]),
];

#[test]
fn a_stable_render_depends_on_every_argument_and_nothing_else() {
    let mut seen = std::collections::HashSet::new();
    for (call, arguments) in UNSTABLE_CALLS {
        for expression in arguments.iter().map(|argument| call.replace('@', argument)) {
            let output = stable(&expression);
            assert_eq!(output, stable(&expression), "{expression}");
            assert!(seen.insert(output), "{expression} gives what another call gave");
        }
    }
}

#[test]
fn stable_results_can_be_passed_on() {
    assert_eq!(stable(r#"encryptAES "k" "a" | decryptAES "k""#), "a");
    assert_eq!(stable(r#"bcrypt "a" | len"#), "60");
    let rebuilt = r#"buildCustomCert (genCA "a" 1 | toString | b64enc) (genPrivateKey "rsa" | b64enc)"#;
    let leaf = stable(&format!(r#"(genSignedCert "a" nil nil 1 ({rebuilt})).Cert"#));
    assert!(leaf.starts_with("-----BEGIN CERTIFICATE-----\n"), "{leaf}");
}

#[test]
fn the_environment_is_there_only_on_request() {
    let source = r#"{{ env "CARGO_PKG_NAME" }} {{ expandenv "${CARGO_PKG_NAME}s" }}{{ env "NOT SET" }}"#;
    let mut functions = sprig::functions();
    sprig::add_env(&mut functions);
    assert_eq!(render_with(&functions, source, false).unwrap(), "sprig sprigs");
    assert!(render(source).is_err());
}

#[test]
fn variables_expand_by_the_rules_of_go() {
    for (text, expanded) in [
        ("$CARGO_PKG_NAME-x", "sprig-x"),
        ("$CARGO_PKG_NAMEx", ""),
        ("a$", "a$"),
        ("$ a", "$ a"),
        ("$1a$$b", "ab"),
        ("${}a", "a"),
        ("${a", "a"),
    ] {
        assert_eq!(sprig::expand_env(text.as_bytes()), expanded.as_bytes(), "{text}");
    }
}

#[test]
fn durations_read_back_as_they_are_written() {
    for nanos in [0, 1, -999, 1_500, 2_000_001, 59_900_000_000, 3_600_000_000_000, i64::MAX, i64::MIN] {
        assert_eq!(sprig::duration::parse(&sprig::duration::format(nanos)), Ok(nanos));
    }
}
