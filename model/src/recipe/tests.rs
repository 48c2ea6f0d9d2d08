use serde_json::{Value, json};

use super::*;

fn read(text: &str, target: Option<&str>, args: &[(&str, &str)]) -> Result<Value, Vec<String>> {
    let args = args.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let request = Recipe::parse(text.as_bytes()).and_then(|recipe| recipe.request(target, &args));
    request.map(|(request, _)| json!(request)).map_err(|all| all.iter().map(|m| m.describe("f")).collect())
}

fn diagnostics(text: &str) -> Vec<String> {
    read(text, None, &[]).unwrap_err()
}

#[test]
fn versions_stay_as_typed_and_ucx_brings_rdma() {
    let request = read("base: a\ncuda: 10.0\nucx: 1.10\n", None, &[]).unwrap();
    let expected =
        json!({"cuda": {"version": "10.0"}, "rdma-core": {"version": "distro"}, "ucx": {"version": "1.10"}});
    assert_eq!(request["components"], expected);
    assert_eq!(request["flavor"], "runtime");
}

#[test]
fn a_token_for_a_source_is_sent_to_the_secret() {
    let with_url = |url: &str| {
        let recipe = format!("args: {{DEPLOY_KEY: , T: }}\nbase: a\nucx:\n  version: 1.2.3\n  url: {url}");
        read(&recipe, None, &[("DEPLOY_KEY", "hush"), ("T", "hush")])
    };
    for (url, place) in
        [("https://a/${DEPLOY_KEY}/b", "`${DEPLOY_KEY}`"), ("https://a/b?job_token=$T", "`job_token`")]
    {
        let diagnostic = with_url(url).unwrap_err().concat();
        assert!(
            diagnostic.starts_with("f:5: `url` cannot hold a token") && diagnostic.contains(place),
            "{diagnostic}"
        );
        assert!(
            diagnostic.contains("--secret id=gpufile-netrc") && !diagnostic.contains("hush"),
            "{diagnostic}"
        );
    }
    let request = with_url("https://a/b?ref=$T&job_token={token}").unwrap();
    assert_eq!(request["components"]["ucx"]["url"], "https://a/b?ref=hush&job_token={token}");
}

#[test]
fn files_as_people_save_them_read_like_the_clean_one() {
    let clean = "base: a\nplatforms: [linux/amd64, linux/ppc64le]\nucx: 1.16.0\n";
    for typed in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}# syntax=gpufile\n---\n{clean}---\n"),
        "base: 'a'\nplatforms:\n- x86_64\n- ppc64el\nucx: {version: v1.16.0}\npackages:\nenv:\ncudnn: false"
            .into(),
        "<<: {base: b, ucx: &v 1.16.0}\nbase: a\nucx: *v\nplatforms: [ppc64le, amd64]".into(),
    ] {
        assert_eq!(read(&typed, None, &[]), Ok(read(clean, None, &[]).unwrap()), "{typed}");
    }
}

#[test]
fn targets_merge_maps_replace_lists_and_remove() {
    let text = "
base: a
cudnn: 8
ucx: {version: 1.16.0, configure: [--a]}
packages: [jq]
env: {A: '1', B: '2'}
targets:
  slim:
    cudnn: false
    ucx: 1.18
    packages: [git=1:2.3-1]
    env: {A: false, C: 'false'}
";
    let slim = read(text, Some("SLIM"), &[]).unwrap();
    assert_eq!(slim["components"]["ucx"], json!({"version": "1.18", "configure": ["--a"]}));
    assert_eq!(slim["components"].get("cudnn"), None);
    assert_eq!(slim["env"], json!({"B": "2", "C": "false"}));
    assert_eq!(slim["packages"], json!([{"name": "git", "version": "1:2.3-1", "relation": "="}]));
    assert_eq!(read(text, Some("slm"), &[]).unwrap_err(), ["f:8: no target `slm`; did you mean `slim`?"]);
}

#[test]
fn arguments_fill_values_and_stay_text() {
    let text =
        "args: {V: 20.04, B: 'ubuntu:${V}', T: x}\nbase: $B\nlabels: {l: $$$T}\nenv: {PATH: '${T}:${PATH}'}";
    let request = read(text, None, &[("V", "22.04"), ("T", "${V}"), ("UNUSED", "")]).unwrap();
    assert_eq!(request["base"], "ubuntu:22.04");
    assert_eq!(request["labels"]["l"], "$${V}");
    assert_eq!(request["env"]["PATH"], "$${V}:${PATH}");
}

#[test]
fn the_flavor_follows_an_nvidia_tag() {
    assert_eq!(read("base: nvidia/cuda:11.8.0-cudnn8-devel-ubi8", None, &[]).unwrap()["flavor"], "devel");
    assert_eq!(read("base: other/cuda:11.8.0-devel", None, &[]).unwrap()["flavor"], "runtime");
}

#[test]
fn every_mistake_is_reported_with_its_line() {
    let text = "base: a\ncuDNN: 8\nrdma_core: 56\ncuda: ${CUDA}\nflavor: dev\nnccl:\npackages: [a b]\nplatforms: s390x";
    assert_eq!(
        diagnostics(text),
        [
            "f:2: unknown key `cuDNN`; did you mean `cudnn`?",
            "f:3: unknown key `rdma_core`; did you mean `rdma-core`?",
            "f:4: `CUDA` is not declared under `args`; known: none",
            "f:5: unknown flavor `dev`; did you mean `devel`?",
            "f:6: `nccl` has no value",
            "f:7: packages: `a b` is not `NAME` or `NAME=VERSION`; give each package its own list item",
            "f:8: platforms: `linux/s390x` is not supported; use linux/amd64, linux/arm64 or linux/ppc64le",
        ]
    );
}

#[test]
fn sources_must_be_checkable() {
    let ucx = |options: &str| diagnostics(&format!("base: a\nucx: {{{options}}}")).concat();
    assert_eq!(ucx("version: 1.2.3, url: 'http://a/b'"), "f:2: an `http://` address needs a `sha256`");
    assert_eq!(
        ucx("version: latest, url: 'https://a/b'"),
        "f:2: `url` and `sha256` need the number of the version"
    );
    assert_eq!(ucx("version: distro"), "f:2: only `rdma-core` can be `distro`");
}

#[test]
fn check_covers_targets_and_lets_them_supply_the_base() {
    let recipe = Recipe::parse(b"cuda: 12\ntargets:\n  a: {base: a}\n  b: {base: b, ncl: 2}").unwrap();
    assert_eq!(
        recipe.check(&BTreeMap::new()),
        [Diagnostic::new(4, "unknown key `ncl`; did you mean `nccl`?")]
    );
}

#[test]
fn broken_yaml_names_the_cause() {
    assert_eq!(diagnostics("base: a\nbase: b"), ["f:2: `base` is already set on line 1"]);
    assert!(diagnostics("base: a\n---\nbase: b")[0].starts_with("f:3: a second YAML document"));
    assert!(diagnostics("base: [a\n")[0].contains("invalid YAML"));
    assert!(Recipe::parse(b"\xff\xfeb\0").unwrap_err()[0].message.contains("save the file as UTF-8"));
}

#[test]
fn slips_of_editing_name_their_cause() {
    for (text, cause) in [
        ("base: a\n<<<<<<< HEAD\ncuda: 12\n=======", "f:2: a merge left a conflict here"),
        ("base: a\ncuda:12.4\n", "put a space after the key's colon"),
        ("base:a\ncuda:12.4\n", "with a space after each key's colon"),
        ("base: a\ncuda:\u{a0}12.4\n", "this line has a no-break space"),
        ("base: a\nenv:\n\tA: b\n", "use spaces in place of tabs"),
        ("base: a\nenv:\n \u{a0}A: b\n", r"f:3: the key `\u{a0}A` has an invisible character"),
        ("base: a\nlabels: {'': b}", "f:2: a key must be a word"),
    ] {
        assert!(diagnostics(text)[0].contains(cause), "{:?}", diagnostics(text));
    }
}

#[test]
fn a_recipe_can_have_all_that_its_limits_allow() {
    let targets = |count| {
        let lines = (0..count).map(|n| format!("  t{n}: {{<<: *all, labels: {{n: {n}}}}}\n"));
        let shared = "{cuda: 12.4, cudnn: 9, nccl: 2, packages: [git, jq, make], env: {A: b, C: d}}";
        format!("base: a\ntargets:\n  all: &all {shared}\n{}", lines.collect::<String>())
    };
    assert_eq!(read(&targets(255), Some("t254"), &[]).unwrap()["labels"]["n"], "254");
    assert_eq!(diagnostics(&targets(256)), ["f:259: more targets than the limit of 256"]);
}

#[test]
fn a_flag_for_configure_can_have_spaces_in_its_value() {
    let flags = ["CFLAGS=-O2 -g", "--with-nvcc-gencode=-gencode=a -gencode=b"];
    let request = read(&format!("base: a\nucx: {{version: 1, configure: {flags:?}}}"), None, &[]).unwrap();
    assert_eq!(request["components"]["ucx"]["configure"], json!(flags));
}

#[test]
fn growth_is_refused() {
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1)).collect();
    assert!(diagnostics(&format!("a0: &a0 x\n{aliases}"))[0].contains("than the limit of 20000"));
    assert!(
        diagnostics(&format!("a: {}{}", "[".repeat(40), "]".repeat(40)))[0].contains("nested more than 32")
    );
    let args: String = (1..40).map(|n| format!("  A{n}: $A{m}$A{m}\n", m = n - 1)).collect();
    assert!(diagnostics(&format!("base: a\nargs:\n  A0: x\n{args}"))[0].contains("longer than 64 KiB"));
}

#[test]
fn a_target_cannot_leave_a_version_with_anothers_source() {
    let recipe = |change: &str| {
        format!("base: a\nucx: {{version: 1.2.3, url: 'https://a/b'}}\ntargets:\n  t: {{ucx: {change}}}")
    };
    assert!(
        read(&recipe("1.2.4"), Some("t"), &[]).unwrap_err()[0]
            .starts_with("f:4: this changes the version of ucx but keeps its `url`")
    );
    let upstream = read(&recipe("{version: 1.2.4, url: false}"), Some("t"), &[]).unwrap();
    assert_eq!(upstream["components"]["ucx"], json!({"version": "1.2.4"}));
}

#[test]
fn false_is_a_value_for_arguments_and_switches() {
    let text = "args: {C: true}\nbase: a\nenv: {A: b}\ncuda: {version: 12, compat: $C, static: True}
targets:\n  t: {args: {C: false}, cuda: {static: false}, env: }";
    let request = read(text, Some("t"), &[]).unwrap();
    assert_eq!(request["components"]["cuda"], json!({"version": "12", "compat": false, "static": false}));
    assert_eq!(request["env"], json!({"A": "b"}));
}

#[test]
fn a_fuller_flavor_than_the_tags_adds_to_its_cuda() {
    let components = |flavor: &str| {
        read(&format!("base: nvidia/cuda:12.4.1-runtime-ubi8\nflavor: {flavor}"), None, &[]).unwrap()["components"].clone()
    };
    assert_eq!(
        [components("runtime"), components("devel")],
        [json!({}), json!({"cuda": {"version": "latest"}})]
    );
}

#[test]
fn ambiguous_or_unsafe_values_are_refused() {
    for (line, expected) in [
        ("cuda: {version: 12, libraries: }", "leave it out for all"),
        ("cuda: {version: 12, static: no}", "`static` is `true` or `false`"),
        ("ucx: {version: 1.16, from: src}", "unknown origin `src`; known: release, source"),
        ("ucx: {version: 1.16, from: release, configure: [--with-dc]}", "cannot go with `from: release`"),
        ("rdma-core: {version: 56, from: source}", "unknown key `from`"),
        ("ucx: {version: 1.16, configure: --with-dc=yes --with-rc}", "give each flag its own list item"),
        ("ucx: {version: 1.2.3, url: 'https://a/b c'}", "cannot hold a space"),
        ("args: {PATH: }\nlabels: {A: $PATH}", "`PATH` has no value; give it a default"),
        ("platforms: linux/amd64,linux/arm64", "write a list"),
        ("ucx: {version: 1.2.3, url: 'https://me:secret@a/b'}", "cannot hold a user or password"),
    ] {
        assert!(diagnostics(&format!("base: a\n{line}"))[0].contains(expected), "{line}");
    }
}

#[test]
fn a_variable_for_configure_may_hold_flags_and_an_unset_argument_leaves_the_images_variable() {
    let text = "args: {PATH: }\nbase: a\nenv: {A: $PATH}\nucx: {version: 1.18, configure: [LDFLAGS=-Xlinker --enable-new-dtags]}";
    let (request, _) = Recipe::parse(text.as_bytes()).unwrap().request(None, &BTreeMap::new()).unwrap();
    let (_, value) = request.env.iter().next().unwrap();
    assert_eq!(value.substitute(|_| Some("/bin")).finish().unwrap(), "/bin");
}
