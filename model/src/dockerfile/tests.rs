use gpufile_oci::Platform;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::frontend::chosen_frontend;
use super::images::{Invocation, Reach, Reference};
use super::kind::Kind;
use super::*;

#[derive(Default)]
struct Build<'a> {
    target: Option<&'a str>,
    args: &'a [(&'a str, &'a str)],
    /// `linux/amd64` if there are none.
    platforms: &'a [&'a str],
    contexts: &'a [&'a str],
    reach: Option<Reach>,
}

impl Build<'_> {
    fn references(&self, text: &str) -> Result<Vec<Reference>, Vec<Diagnostic>> {
        let platforms = if self.platforms.is_empty() { &["amd64"] } else { self.platforms };
        let invocation = Invocation {
            target: self.target,
            build_args: &self.args.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            platforms: &platforms.iter().map(|platform| platform.parse().unwrap()).collect::<Vec<Platform>>(),
            build_platform: &"amd64".parse().unwrap(),
            has_context: &|name, _| self.contexts.contains(&name),
        };
        let dockerfile = Dockerfile::parse(text.as_bytes())?;
        let images =
            dockerfile.images(&invocation, self.reach.unwrap_or(Reach::Built)).map_err(|m| vec![m])?;
        dockerfile.recipe_name_clash(&images).map_or(Ok(images), |diagnostic| Err(vec![diagnostic]))
    }

    fn images(&self, text: &str) -> String {
        self.references(text).unwrap().into_iter().map(|image| image.name).join(" ")
    }
}

#[test]
fn images_are_found_in_every_spelling() {
    for (text, images) in [
        ("\u{feff}from a:1 As x\r\n\r\n  From X:2\r\ncopy --from=X / /\r\n", "a:1 X:2"),
        ("FROM \\\n# why\n\n  nvidia/cu\\ \t\nda:10.2 \\\n AS x", "nvidia/cuda:10.2"),
        ("FROM \"a:1\"\nCOPY --link --from='b:2' --chown=1 / /", "a:1 b:2"),
        (
            "FROM a\nRUN --mount=type=cache,target=/c --mount=target=\"/x y\",FROM=b true --mount=from=no",
            "a b",
        ),
        ("FROM a\nRUN echo \\\\\nFROM b", "b"),
        ("# syntax=gpufile\n# escape=`\nFROM `\n a\nRUN dir c:\\\nCOPY --from=b / /", "a b"),
        ("# other=1\n# escape=`\nFROM \\\n a", "a"),
        ("FROM a\nRUN <<ONE cat - 3<<-'T O'\nFROM no\nONE\nFROM no\n\tT O\nCOPY --from=b / /", "a b"),
        ("FROM a\nONBUILD COPY <<\"END\" /x\r\nFROM no \\\r\nEND\r\nRUN cat << END\nFROM no\nEND", "a"),
        ("FROM a\nRUN echo $((1 << 4)) \"<<NO\" <<<no\nCOPY --from=b / /", "a b"),
        ("FROM a\nRUN cat << A\nA\nRUN echo 1 << A\nCOPY <<B /\n<<<<<<< ours\nB\nCOPY --from=b / /", "a b"),
        ("FROM scratch\nCOPY --from=scratch / /", ""),
    ] {
        assert_eq!(Build::default().images(text), images, "{text}");
    }
}

#[test]
fn only_arguments_before_the_first_stage_reach_from() {
    let text = "ARG NAME=\"nvidia/cuda\" V=10.2\nARG TAG=${V}-base OS\nARG V\n\
                FROM scratch\nARG LATE=x\nFROM $NAME:$TAG${OS:+-$OS}$LATE$UNDECLARED";
    assert_eq!(Build::default().images(text), "nvidia/cuda:10.2-base");
    let args = &[("V", "11.0"), ("OS", "centos7"), ("LATE", "y"), ("UNDECLARED", "z")];
    assert_eq!(Build { args, ..Build::default() }.images(text), "nvidia/cuda:11.0-base-centos7");
}

#[test]
fn each_platform_reaches_its_own_images() {
    let text = "FROM x86 AS base-amd64\nFROM power AS base-ppc64le\nFROM arm AS base-arm64\n\
                FROM --platform=$BUILDPLATFORM native AS tools\nCOPY --from=data / /\n\
                FROM base-${TARGETARCH}\nCOPY --from=tools / /";
    let found = Build { platforms: &["ppc64le", "aarch64"], ..Build::default() }.references(text).unwrap();
    assert_eq!(
        found.iter().map(|image| format!("{} {}", image.line, image.key())).collect_vec(),
        [
            "2 power::linux/ppc64le",
            "3 arm::linux/arm64",
            "4 native::linux/amd64",
            "5 data::linux/ppc64le",
            "5 data::linux/arm64"
        ]
    );
}

#[test]
fn only_what_the_target_reaches_counts() {
    let text = "FROM a AS first\nONBUILD COPY --from=trigger / /\nFROM b AS unused\n\
                FROM c AS middle\nCOPY --from=0 / /\nRUN --mount=from=last true\nFROM first AS child\nFROM d AS last";
    let images = |target, reach| Build { target, reach, ..Build::default() }.images(text);
    assert_eq!(images(None, None), "d");
    assert_eq!(images(Some("Middle"), None), "a c d");
    assert_eq!(images(Some("child"), None), "a trigger");
    assert_eq!(images(None, Some(Reach::Checked)), "a trigger b c d");
    assert_eq!(
        Build::default().images("FROM centos AS centos\nFROM later AS x\nFROM a AS later\nFROM x"),
        "later"
    );
}

#[test]
fn the_users_contexts_replace_images_and_stages() {
    let text = "FROM a AS compile\nFROM b AS binary\nCOPY --from=compile / /\nFROM c\nCOPY --from=binary / /";
    let images = |contexts, reach| Build { contexts, reach, ..Build::default() }.images(text);
    assert_eq!(images(&["a", "c"], None), "b");
    assert_eq!(images(&["binary"], None), "c");
    assert_eq!(images(&["binary"], Some(Reach::LookedUp)), "a b c");
}

#[test]
fn mistakes_have_their_lines() {
    for (text, line, message) in [
        ("# nothing\n", 1, "needs a `FROM`"),
        ("RUN true\nFROM a", 1, "only `ARG`"),
        ("FROM a b\nRUN true", 1, "`FROM IMAGE AS NAME`"),
        ("FROM a\nRUN a \\\n b\nRUM c", 4, "did you mean `RUN`?"),
        ("FROM a\nRUN <<END\ntrue\n END", 2, "no closing line `END`"),
        ("# escape=x\nFROM a", 1, "backtick"),
        ("ARG BASE\nFROM $BASE AS unused\nFROM a", 2, "`$BASE` is empty"),
        ("FROM --platform=$NONE a", 1, "not a platform"),
        ("FROM a\nCOPY --from=$B / /", 2, "add a stage"),
        ("FROM a\n<<<<<<< HEAD\nRUN a\n=======\nRUN b\n>>>>>>> b", 2, "a merge left a conflict"),
        ("# a comment\rFROM a\rRUN b\r", 1, "carriage return alone"),
        ("F\0R\0O\0M\0 \0a\0\n\0", 1, "save the file as UTF-8"),
        ("FROM a\nCOPY --from=3 / /", 2, "no stage 3"),
        ("\nFROM recipe AS recipe\nRUN true", 2, "another name"),
        ("FROM recipe\nCOPY --from=recipe:latest / /", 2, "another name"),
    ] {
        let diagnostics = Build::default().references(text).unwrap_err();
        let [diagnostic] = diagnostics.as_slice() else { panic!("{diagnostics:?}") };
        assert!(diagnostic.line == line && diagnostic.message.contains(message), "{diagnostic:?}");
    }
}

#[test]
fn only_the_bare_name_is_the_recipe() {
    let target = |name: &str| {
        let reference = Reference { name: name.into(), platform: "amd64".parse().unwrap(), line: 1 };
        reference.recipe().map(|recipe| recipe.target.unwrap_or("(top)").to_owned())
    };
    assert_eq!(["recipe", "recipe:devel"].map(target), [Some("(top)".into()), Some("devel".into())]);
    for name in ["recipes", "me/recipe", "recipe/app", "recipe:5000/app", "recipe:a@sha256:0"] {
        assert_eq!(target(name), None, "{name}");
    }
}

#[test]
fn a_name_decides_the_kind_and_then_the_contents_do() {
    for (name, text, kind) in [
        (Some("a/gpufile.YML"), "FROM a", Kind::Recipe),
        (Some("cuda.Dockerfile"), "base: a", Kind::Dockerfile),
        (Some("dockerfiles/hpc"), "base: a", Kind::Recipe),
        (None, "\u{feff}# syntax=gpufile\n---\nenv:\n  A: b", Kind::Recipe),
        (None, "bsae ubuntu:22.04\ncuda: 12", Kind::Recipe),
        (None, "from: ubuntu", Kind::Recipe),
        (None, "{ \"base\": \"a\" }", Kind::Recipe),
        (None, "# base: a\r\narg A=b:c", Kind::Dockerfile),
        (None, "FORM ubuntu:22.04\nRUN curl \\\n  http://a", Kind::Dockerfile),
        (None, "", Kind::Dockerfile),
    ] {
        assert_eq!(Kind::of(name, text.as_bytes()), kind, "{text}");
    }
}

#[test]
fn a_file_chooses_any_frontend_but_gpufile() {
    for (text, chosen) in [
        ("FROM a\n# gpufile-dockerfile=late", None),
        ("# syntax=mine:1 argument\nFROM a", None),
        ("# syntax=example.com:5000/tools/gpufile:2\nFROM a", None),
        ("# a comment\n# syntax=docker/dockerfile:1\nFROM a", None),
        ("\u{feff}#!/bin/build\r\n#Syntax = docker/dockerfile:1 \r\nFROM a", Some("docker/dockerfile:1")),
        (
            "# syntax=other\n\n# gpufile-dockerfile=docker/dockerfile:labs\nFROM a",
            Some("docker/dockerfile:labs"),
        ),
    ] {
        assert_eq!(chosen_frontend(text.as_bytes(), "mine:1").as_deref(), chosen, "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_lines_that_it_has(
        text in r#"((FROM|ARG|RUN|COPY) ([a$"'é\\{}:#%/*=< -]|\$\{a|--from=|<<){0,8}\n){1,5}"#,
    ) {
        let lines = match Build::default().references(&text) {
            Ok(images) => images.iter().map(|image| image.line).collect_vec(),
            Err(diagnostics) => diagnostics.iter().map(|diagnostic| diagnostic.line).collect(),
        };
        prop_assert!(lines.iter().all(|&line| (1..=text.lines().count()).contains(&(line as usize))));
    }
}
