//! The commands in the README and the manual do what they say.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xtask::host::checkout;
use xtask::lab::{FRONTEND_IMAGE, REGISTRY, current_buildx};
use xtask::process::Run;
use xtask::project::Project;

use crate::support::{MUTUAL_TLS, assert_has, shared_full_lab, shared_lab};

/// In a command's comment, excuses that command. On a line of its own, excuses the rest of the block.
const MARK: &str = "needs the internet";

/// What a reader would fill in, and what the lab has in place of the real thing.
const SUBSTITUTES: [(&str, &str); 8] = [
    ("REGISTRY", REGISTRY),
    ("NAME", "registry.lab.test/manual"),
    ("YOUR-FOLDER", "."),
    ("AMD64-NODE", "localhost:1234"),
    ("PPC64LE-NODE", "localhost:1235"),
    ("CUDA=12.6", "CUDA=12.5"),
    ("mirror.example.com/nvidia", "mirror.lab.test/manual/developer.download.nvidia.com"),
    ("mirror.example.com/ubuntu", "mirror.lab.test/manual/archive.ubuntu.com/ubuntu"),
];

/// For a page that shows no whole recipe.
const RECIPE: &str = "args: {CUDA: 12.4}\nbase: ubuntu:20.04\nplatforms: [amd64, ppc64le]\nflavor: base\ncuda: $CUDA\ncudnn: 9";

/// The reader's own files. `$0` is the checkout and `$1` the current buildx.
const FOLDER: &str = r#"cp -r "$0/examples" .
sed -i s/ubuntu:22.04/ubuntu:20.04/ gpufile.yaml examples/app/gpufile.yaml
echo 'FROM nvidia/cuda:12.4.1-base-ubuntu20.04' >Dockerfile
echo 'services: {train: {build: {context: ., args: {BUILDKIT_SYNTAX: gpufile}}}}' >compose.yaml
echo 'machine private.lab.test login builder password unused' >netrc
cp /etc/lab/ca.pem .
mkdir -p .docker/cli-plugins && ln -s "$1" .docker/cli-plugins/docker-buildx"#;

/// What a page takes for granted besides.
fn preparation(page: &str) -> Result<String> {
    Ok(match page {
        "clusters.md" => format!(
            "sed -i 's|=gpufile|={FRONTEND_IMAGE}|' gpufile.yaml; set -- /run/buildkit.sock {}; {MUTUAL_TLS}",
            shared_full_lab().add_node("manual")?
        ),
        // The lab's own frontend, so that loading it changes nothing for the other tests.
        "quick-start.md" => "docker save --output gpufile-image.tar gpufile".to_owned(),
        "recipes.md" => "sed -i 's/ucx: 1.18/ucx: 1.16/; s/\\[git\\]/[make]/' gpufile.yaml".to_owned(),
        "tags.md" => "rm gpufile.yaml".to_owned(),
        "verify.md" => r"printf 'base: ubuntu:20.04\nflavor: base\ncuda: 12.4.1\nnccl: 2.21.5\nrdma-core: distro' >gpufile.yaml
            printf '# syntax=gpufile\nFROM recipe\nRUN rm /usr/lib/*/libnl-route-3.so*' >Dockerfile
            docker buildx build -t app ."
            .to_owned(),
        _ => String::new(),
    })
}

struct Block {
    language: String,
    text: String,
}

fn pages() -> Result<Vec<(String, Vec<Block>)>> {
    let manual = fs::read_dir(checkout().join("docs"))?.map(|entry| Ok(entry?.path()));
    let mut paths = manual.collect::<Result<Vec<PathBuf>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths.push(checkout().join("README.md"));
    paths.sort();
    let read = |path: &PathBuf| {
        let page = fs::read_to_string(path)?;
        let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let blocks = blocks.map(|(language, text)| Block { language: language.into(), text: text.into() });
        Ok((path.file_name().unwrap_or_default().display().to_string(), blocks.collect()))
    };
    paths.iter().map(read).collect()
}

fn is_recipe(block: &&Block) -> bool {
    block.language == "yaml" && block.text.starts_with("# syntax=gpufile\n")
}

#[test]
fn each_block_says_what_it_is_and_each_recipe_is_valid() -> Result<()> {
    let project = Project::new(shared_lab(), "")?;
    for (page, blocks) in pages()? {
        for Block { language, text } in &blocks {
            let known = ["sh", "console", "yaml", "dockerfile", "ini", "text"];
            assert!(known.contains(&language.as_str()), "{page} has a block in `{language}`:\n{text}");
        }
        for recipe in blocks.iter().filter(is_recipe) {
            project.write("gpufile.yaml", &recipe.text)?;
            assert_has(&project.run_script("gpufile check").context(page.clone())?, &["no mistakes"]);
        }
    }
    Ok(())
}

#[test]
#[ignore = "builds dozens of images"]
fn every_command_runs_unless_it_needs_the_internet() -> Result<()> {
    let run = |(page, blocks): &(String, Vec<Block>)| run_page(page, blocks).context(page.clone()).err();
    let failures: Vec<_> = pages()?.iter().filter_map(run).collect();
    assert!(failures.is_empty(), "{failures:?}");
    Ok(())
}

fn run_page(page: &str, blocks: &[Block]) -> Result<()> {
    let project = Project::new(shared_full_lab(), RECIPE)?;
    if let Some(recipe) = blocks.iter().find(is_recipe) {
        project.write("gpufile.yaml", &recipe.text)?;
    }
    project.command("sh").args(["-ec", FOLDER]).arg(checkout()).arg(current_buildx()?).read()?;
    let run = |script: &str| {
        let script =
            SUBSTITUTES.iter().fold(script.to_owned(), |script, (from, to)| script.replace(from, to));
        project.run_script(&format!("export DOCKER_CONFIG=$PWD/.docker\n{script}"))
    };
    run(&preparation(page)?)?;
    for Block { language, text } in blocks {
        let lines = text.lines().take_while(|line| !(line.starts_with('#') && line.contains(MARK)));
        let lines = lines.filter(|line| !line.contains(MARK));
        match language.as_str() {
            "sh" => drop(run(&lines.collect::<Vec<_>>().join("\n"))?),
            // The output is the test, since a command may be shown finding a fault.
            "console" => {
                let (commands, shown): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("$ "));
                let commands: Vec<_> = commands.iter().map(|line| &line[2..]).collect();
                let printed = run(&format!("{} || true", commands.join("\n")))?;
                ensure!(printed.lines().eq(shown), "{commands:?} printed:\n{printed}");
            }
            _ => {}
        }
    }
    Ok(())
}
