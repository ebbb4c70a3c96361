//! Each function is charged for the work that it does, so that a loop over it soon runs out of steps.

use gotemplate::{Context, Limits, Result, Template, Templates, Value};

/// Gives the steps of a stable render.
fn steps(source: &str) -> Result<u64> {
    let mut templates = Templates::new();
    templates.add("case", &Template::parse("case", source, &sprig::functions())?);
    let mut context = Context::new(templates).with_stable(true);
    context.include(b"case", Value::Nil).map(|_| context.budget().steps_used())
}

/// The steps of one call with `$x` as given.
fn call_steps(call: &str, x: &str) -> u64 {
    let setup = format!("{{{{ $x := {x} }}}}");
    steps(&format!("{setup}{{{{ $_ := {call} }}}}")).expect(call) - steps(&setup).unwrap()
}

/// Each number is about the call's time in an optimized build, at 75 nanoseconds a step.
#[test]
fn slow_inputs_are_charged_for() {
    let map = "fromJson (toJson (split `` (repeat 5000 `a`)))";
    for (call, x, least) in [
        ("trim $x", "repeat 9000 ` `", 1_000),
        ("js $x", r#"repeat 9000 "\xff""#, 2_000),
        ("urlquery $x", r#"repeat 9000 "\n""#, 2_000),
        ("durationRound $x", "repeat 3000 `1ns`", 4_000),
        ("dateModify $x now", "repeat 3000 `1ns`", 4_000),
        ("ago $x", "1", 20),
        ("print $x", "now", 50),
        ("deepEqual $x $x", "now", 100),
        ("toYaml $x", r#"repeat 9000 "\x01""#, 6_000),
        ("toYaml $x", "1.2345678912345e-200", 30),
        ("toYaml $x", "`2.4703282292062327208828e-324`", 400),
        ("float64 $x", "`2.4703282292062327208828e-324`", 400),
        ("fromJson $x", "`2.4703282292062327208828e-324`", 400),
        ("fromYaml $x", "`2.4703282292062327208828e-324: 1`", 800),
        ("fromYaml $x", "print `[` (repeat 5000 `1,`)", 5_000),
        ("int $x", "print (repeat 500 `0_`) 1", 250),
        ("printf `%.900f` $x", "1e-300", 1_000),
        ("printf `%f` $x", "1e300i", 400),
        ("indent 0 $x", r#"repeat 9000 "\n""#, 2_000),
        ("contains $x ``", "repeat 9000 `a`", 1_000),
        ("split `` $x", "repeat 5000 `a`", 30_000),
        ("sha512sum $x", "``", 25),
        ("$x.Compare $x", "semver (print `1.0.0-` (repeat 250 `1.`) 1)", 100),
        ("keys $x", map, 4_000),
        ("mergeOverwrite dict $x", map, 30_000),
        (r"regexMatch `\pL{60}` $x", "`é`", 300_000),
        ("regexMatch `.{900}` $x", "`é`", 60_000),
        ("regexReplaceAll `(.*)` $x `$1`", "repeat 9000 `a`", 20_000),
    ] {
        let charged = call_steps(call, x);
        assert!(charged >= least, "{call} with {x}: {charged}");
    }
}

#[test]
fn everyday_calls_stay_cheap() {
    for (call, most) in [
        ("default `a` $x", 12),
        ("printf `%s-%s` $x $x | trunc 63 | trimSuffix `-`", 40),
        ("dict `a` $x `b` 1.0 | toYaml | nindent 4", 80),
        ("fromYaml (print `a: ` $x)", 50),
        ("regexReplaceAll `[^a-z]+` $x `-`", 200),
    ] {
        let charged = call_steps(call, "`my-release`");
        assert!(charged <= most, "{call}: {charged}");
    }
}

#[test]
fn keys_have_a_limit_of_their_own() {
    let times =
        |count: usize, call: &str| steps(&format!("{{{{ range {count} }}}}{{{{ $_ := {call} }}}}{{{{ end }}}}"));
    for (call, most) in [
        ("genCA `a` 1", 350),
        ("genSignedCert `a` nil nil 1 (genCA `a` 1)", 170),
        ("genPrivateKey `rsa`", 35),
        ("bcrypt `a`", 466),
    ] {
        assert!(times(most, call).expect(call) < Limits::default().steps / 10, "{call}");
        assert!(times(most + 1, call).expect_err(call).message().contains("350 RSA keys"), "{call}");
    }
}
