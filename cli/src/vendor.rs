//! `vendor`, which saves all that locked builds need, and a bake file that builds from it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Write, stdout};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpufile_frontend::gateway::REBUILD;
use gpufile_frontend::plan::VENDOR_CONTEXT;
use gpufile_model::arch::Arch;
use gpufile_model::dockerfile::{Kind, RECIPE_FILE};
use gpufile_model::frontend_request::{FrontendRequest, NeededImage};
use gpufile_model::lock;
use gpufile_model::lock::Build;
use gpufile_oci::{ContextKey, Digest, Platform};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::build_flags::{BuildFlags, load, read, read_lock};
use crate::buildx::{BuildInvocation, Buildx, SYNTAX_ARGUMENT};
use crate::project::{Job, Project, projects};
use crate::staging::Staging;
use crate::writing::{folder_of, replace};

const BAKE_FILE: &str = "docker-bake.json";

#[derive(clap::Args)]
pub struct VendorArgs {
    /// A new or empty folder, or one that this command wrote before
    dir: PathBuf,
    /// A locked recipe, Dockerfile, or compose or bake file
    #[arg(short, long, default_value = RECIPE_FILE)]
    file: PathBuf,
    #[command(flatten)]
    flags: BuildFlags,
    #[command(flatten)]
    buildx: Buildx,
}

impl VendorArgs {
    pub fn run(&self) -> Result<()> {
        let dir = self.dir.to_str().filter(|dir| !dir.contains([':', '@']));
        let dir = dir.context("buildx cannot read images from a folder with `:` or `@` in its name")?;
        let mut projects = projects(&self.file, &self.flags)?;
        let is_baked = projects.iter().flat_map(|project| &project.jobs).any(|job| job.baked.is_some());
        for project in &mut projects {
            if !is_baked {
                project.jobs =
                    locked_builds(project)?.into_iter().map(|build| Job { baked: None, build }).collect();
            }
            self.stay_out_of_contexts(project)?;
        }
        let staging = Staging::open(&self.dir)?;
        let mut targets = BTreeMap::new();
        for project in &projects {
            let frontend_request = FrontendRequest::Vendor { builds: project.builds() };
            let images: Vec<NeededImage> = staging.add(Path::new(""), |staged| {
                self.buildx.fetch(&frontend_request, &project.invocation, staged)
            })?;
            let mut contexts = BTreeMap::from([(VENDOR_CONTEXT.to_owned(), dir.to_owned())]);
            for image in images {
                let name = ContextKey::new(&image.name.qualified(), &Arch::native().platform()).name;
                contexts.insert(name, self.save(&staging, image, &project.invocation)?);
            }
            for job in &project.jobs {
                let name = job
                    .baked
                    .as_ref()
                    .map_or_else(|| unused_name(&job.build, &targets), |(name, _)| name.clone());
                targets.insert(name, self.bake_target(project, job, &contexts));
            }
        }
        // The targets of a compose or bake file only gain the contexts, so its arguments stay in it.
        let mut bake = json!({ "target": targets });
        if !is_baked {
            bake["group"] = json!({ "default": { "targets": Vec::from_iter(targets.keys()) } });
        }
        let bake_file = self.dir.join(BAKE_FILE);
        // Bake reads every string as a template.
        replace(&bake_file, &format!("{bake:#}\n").replace("${", "$${").replace("%{", "%%{"))?;
        let files = is_baked
            .then_some(&self.file)
            .into_iter()
            .chain([&bake_file])
            .map(|file| file.display())
            .join(" -f ");
        Ok(writeln!(stdout(), "wrote {dir}; from this folder, build with `docker buildx bake -f {files}`")?)
    }

    /// Or `COPY . .` would put the folder into the image.
    fn stay_out_of_contexts(&self, project: &Project) -> Result<()> {
        if Kind::of(project.invocation.file.to_str(), &read(&project.invocation.file)?) == Kind::Recipe {
            return Ok(());
        }
        for context in project.jobs.iter().map(|job| context_of(project, job)) {
            let dir = path::absolute(&self.dir)?;
            let Ok(inside) = dir.strip_prefix(path::absolute(context)?) else { continue };
            let lists =
                [project.invocation.file.with_added_extension("dockerignore"), context.join(".dockerignore")];
            let list = lists.iter().find(|list| list.exists()).unwrap_or(&lists[1]);
            let covers = |line: &str| {
                let pattern = glob::Pattern::new(line.trim().trim_start_matches("./").trim_matches('/'));
                let mut folders = inside.ancestors().filter(|folder| *folder != Path::new(""));
                pattern.is_ok_and(|pattern| folders.any(|folder| pattern.matches_path(folder)))
            };
            ensure!(
                inside.starts_with("..") || fs::read_to_string(list).unwrap_or_default().lines().any(covers),
                "{} is in the build's context; add the line `{}` to {}, or name a folder outside",
                self.dir.display(),
                inside.display(),
                list.display()
            );
        }
        Ok(())
    }

    /// Returns the context that stands for it.
    fn save(&self, staging: &Staging, image: NeededImage, invocation: &BuildInvocation) -> Result<String> {
        let name = image.name.short_name().replace(':', "-");
        let id = Digest::of(json!(image).to_string()).hex();
        let layout = Path::new("images").join(format!("{name}-{}", &id[..12]));
        let hint = "saving images needs Docker's containerd image store, or a --builder with another driver";
        let index: Value = staging.add(&layout, |staged| {
            self.buildx
                .export(&FrontendRequest::Image(image), invocation, "type=oci,tar=false", staged)
                .context(hint)?;
            Ok(serde_json::from_slice(&fs::read(staged.join("index.json"))?)?)
        })?;
        let digest = index["manifests"][0]["digest"].as_str().context("the saved image has no digest")?;
        Ok(format!("oci-layout://{}@{digest}", self.dir.join(layout).display()))
    }

    fn bake_target(&self, project: &Project, job: &Job, contexts: &BTreeMap<String, String>) -> Value {
        let Build { target: stage, args, platforms, .. } = &job.build;
        let mut target = json!({ "args": {}, "contexts": contexts });
        if job.baked.is_none() {
            // The lock has blanked those whose values it has no business with.
            let args: BTreeMap<_, _> = args.iter().filter(|(_, value)| !value.is_empty()).collect();
            let (context, file) =
                (context_of(project, job), project.invocation.file.file_name().map(Path::new));
            target = json!({ "context": context, "dockerfile": file, "args": args, "contexts": contexts });
            stage.iter().for_each(|name| target["target"] = json!(name));
        }
        if job.baked.is_none() || !self.flags.platform.is_empty() {
            target["platforms"] = json!(platforms);
        }
        target["args"][SYNTAX_ARGUMENT] = json!(self.buildx.frontend(&project.invocation));
        let switch = project.invocation.build_args.get_key_value(REBUILD);
        switch.into_iter().for_each(|(name, value)| target["args"][name] = json!(value));
        target
    }
}

/// Those of a build file's locked builds that the flags select, each with all its platforms spelt out.
fn locked_builds(project: &Project) -> Result<Vec<Build>> {
    let (file, asked) = (&project.invocation.file, &project.jobs[0].build);
    let name = lock::file_name(&file.to_string_lossy());
    let lock =
        read_lock(file, &name)?.with_context(|| format!("there is no {name}; run `gpufile lock` first"))?;
    let subject = load(file)?.subject;
    let lock_keys = |build: &Build| subject.lock_keys(build, &Arch::native().platform()).ok();
    let select = |locked: &Build| {
        let mut build = locked.clone();
        build.args.extend(asked.args.clone());
        let is_meant = lock_keys(&build) == lock_keys(locked)
            && (asked.target.is_none() || asked.target == locked.target);
        let listed = lock_keys(locked)
            .into_iter()
            .flat_map(|lock_keys| lock_keys.own)
            .filter(|lock_key| lock_key.requirements.is_some());
        // A recipe's wants are for the baseline, even where the build names a variant.
        let is_named =
            |platform: &Platform| locked.platforms.iter().any(|named| named.baseline() == *platform);
        let listed = listed.map(|lock_key| lock_key.platform).filter(|platform| !is_named(platform));
        let platforms = listed.chain(locked.platforms.clone());
        let platforms =
            platforms.filter(|platform| asked.platforms.is_empty() || asked.platforms.contains(platform));
        Some(Build { platforms: platforms.collect(), ..locked.clone() })
            .filter(|build| is_meant && !build.platforms.is_empty())
    };
    let builds = lock.builds.iter().filter_map(select).collect_vec();
    ensure!(
        !builds.is_empty(),
        "{name} has no build with this target, these arguments and platforms; run `gpufile lock` with them"
    );
    Ok(builds)
}

fn context_of<'a>(project: &'a Project, job: &'a Job) -> &'a Path {
    job.baked.as_ref().map_or(folder_of(&project.invocation.file), |(_, context)| context)
}

fn unused_name(build: &Build, taken: &BTreeMap<String, Value>) -> String {
    let name = build
        .target
        .as_deref()
        .unwrap_or("image")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let mut names = (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}-{n}") });
    names.find(|name| name != "default" && !taken.contains_key(name)).unwrap_or_default()
}
