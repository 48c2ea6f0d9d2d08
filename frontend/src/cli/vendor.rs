//! `vendor`, which saves all that locked builds need, and a bake file that builds from it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Write, stdout};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpufile_llb::Digest;
use gpufile_llb::docker::ContextKey;
use serde_json::{Value, json};

use super::build_flags::{BuildFlags, read_lock};
use super::buildx::{Buildx, Occasion, SYNTAX_ARGUMENT};
use super::project::{Job, Project, projects};
use crate::arch::Arch;
use crate::dockerfile::RECIPE_FILE;
use crate::errand::{Errand, NeededImage};
use crate::lock::{self, Build};
use crate::plan::{VENDOR_CONTEXT, VENDOR_NOTE};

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
        let is_ours = self.dir.join(VENDOR_NOTE).exists()
            || self.dir.read_dir().map_or(true, |mut all| all.next().is_none());
        ensure!(is_ours, "{dir} holds other files; name a new or empty folder");

        let mut targets = BTreeMap::new();
        for mut project in projects(&self.file, &self.flags)? {
            self.take_locked_builds(&mut project)?;
            let errand = Errand::Vendor { builds: project.builds() };
            let images: Vec<NeededImage> = self.buildx.fetch(&errand, &project.occasion, &self.dir)?;
            let mut contexts = BTreeMap::from([(VENDOR_CONTEXT.to_owned(), dir.to_owned())]);
            for image in images {
                let name = ContextKey::new(&image.name.qualified(), &Arch::native().platform()).name;
                contexts.insert(name, self.save(image, &project.occasion)?);
            }
            for job in &project.jobs {
                let name = job.baked.as_ref().map(|(name, _)| name).or(job.build.target.as_ref());
                let name = name.map_or("image".to_owned(), |name| {
                    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
                });
                let mut names = (1..).map(|n| if n == 1 { name.clone() } else { format!("{name}-{n}") });
                let name =
                    names.find(|name| name != "default" && !targets.contains_key(name)).unwrap_or_default();
                targets.insert(name, self.bake_target(&project, job, &contexts)?);
            }
        }
        let bake = json!({ "group": { "default": { "targets": Vec::from_iter(targets.keys()) } }, "target": targets });
        // Bake reads every string as a template.
        let text = format!("{bake:#}\n").replace("${", "$${").replace("%{", "%%{");
        let bake_file = self.dir.join(BAKE_FILE);
        fs::write(&bake_file, text)?;
        Ok(writeln!(
            stdout(),
            "wrote {dir}; from this folder, build with `docker buildx bake -f {}`",
            bake_file.display()
        )?)
    }

    /// With no target or argument, a build file stands for all the builds in its lock.
    fn take_locked_builds(&self, project: &mut Project) -> Result<()> {
        let [Job { baked: None, build: asked }] = project.jobs.as_slice() else { return Ok(()) };
        let Some(lock) = read_lock(&project.file, &lock::file_name(&project.file.to_string_lossy()))? else {
            return Ok(());
        };
        let is_meant = |locked: &&Build| {
            asked.target.as_ref().is_none_or(|target| locked.target.as_ref() == Some(target))
                && locked
                    .args
                    .iter()
                    .all(|(name, value)| asked.args.get(name).is_none_or(|given| given == value))
        };
        let job = |locked: &Build| {
            let mut build = locked.clone();
            build.args.extend(asked.args.clone());
            if !asked.platforms.is_empty() {
                build.platforms = asked.platforms.clone();
            }
            build
        };
        let builds: std::collections::BTreeSet<_> = lock.builds.iter().filter(is_meant).map(job).collect();
        if !builds.is_empty() {
            project.jobs = builds.into_iter().map(|build| Job { baked: None, build }).collect();
        }
        Ok(())
    }

    /// Returns the context that stands for it.
    fn save(&self, image: NeededImage, occasion: &Occasion) -> Result<String> {
        let name = image.name.short_name().replace(':', "-");
        let id = Digest::of(json!(image).to_string()).hex();
        let layout = self.dir.join("images").join(format!("{name}-{}", &id[..12]));
        if layout.exists() {
            fs::remove_dir_all(&layout)?;
        }
        let hint = "saving images needs Docker's containerd image store, or a --builder with another driver";
        self.buildx.export(&Errand::Image(image), occasion, "type=oci,tar=false", &layout).context(hint)?;
        let index: Value = serde_json::from_slice(&fs::read(layout.join("index.json"))?)?;
        let digest = index["manifests"][0]["digest"].as_str().context("the saved image has no digest")?;
        Ok(format!("oci-layout://{}@{digest}", layout.display()))
    }

    fn bake_target(
        &self,
        project: &Project,
        job: &Job,
        contexts: &BTreeMap<String, String>,
    ) -> Result<Value> {
        let beside =
            project.file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let context = job.baked.as_ref().map_or(beside, |(_, context)| context);
        let file = path::absolute(&project.file)?;
        let file = file.strip_prefix(path::absolute(context)?).unwrap_or(&file);
        let mut args = job.build.args.clone();
        args.insert(SYNTAX_ARGUMENT.to_owned(), self.buildx.frontend(&project.occasion).to_owned());
        let mut target =
            json!({ "context": context, "dockerfile": file, "args": args, "contexts": contexts });
        target["platforms"] = json!(project.platforms(&job.build)?);
        job.build.target.iter().for_each(|name| target["target"] = json!(name));
        Ok(target)
    }
}
