//! The steps that resolve. Each leaves an [`gpufile_model::protocol::Outcome`].

use std::collections::BTreeMap;

use gpufile_llb::llb::{Exec, Mount, Sharing, State};
use gpufile_model::arch::Arch;
use gpufile_model::download::LoginImage;
use gpufile_model::pinned_image::PinnedImage;
use gpufile_model::problem::Key;
use gpufile_model::protocol::{Job, LISTED_IMAGE_VARIABLE, Needs, SelectJob, ToolchainJob, paths};
use gpufile_model::resolution::Toolchain;

use super::builder::{Builder, Task};

impl Builder<'_> {
    pub fn select(&self, job: &SelectJob, bases: &BTreeMap<Arch, PinnedImage>) -> State {
        let task = Task::new("resolve", "choose versions", None);
        // A cache of its own, because resolving afresh empties a step's caches.
        let command = self.resolving_job(&Job::Select(job.clone()), &task);
        let command = command.mount(paths::DOWNLOADS, self.cache("vendor-indexes", Sharing::Shared));
        let command = bases.iter().fold(command, |command, (&arch, base)| {
            command.mount(paths::base(arch), self.whole_image(&self.base(base, arch), Mount::read_only))
        });
        command.run(&State::scratch(), self.step(&task)).at(paths::OUT)
    }

    pub fn list_toolchain(&self, job: &ToolchainJob) -> State {
        let task = Task::new("toolchain", "list packages", None);
        // It is Debian's, with at most a site's few changes, so its mount needs no care.
        let image = self.image(&job.image, &job.platform.platform(), None).with_layers(1);
        let command = self.listing(
            &Job::ListToolchain(job.clone()),
            (&image, LoginImage { image: job.image.clone(), platform: job.platform }),
            &format!("toolchain/{}", job.platform),
            &task,
        );
        command.run(&image, self.step(&task)).at(paths::OUT)
    }

    /// The tools that list rpms. Their packages are pinned, so they serve on every occasion.
    pub fn dnf(&self, toolchain: &Toolchain) -> State {
        let builder = Builder { occasion: None, ..self.clone() };
        // No package script has run, so each listing would compile Python's modules anew.
        // A failure is left for the listing to explain.
        let command = builder.command(["/bin/sh", "-c", "python3 -c 'import dnf' || true"], &self.platform);
        let task = Task::new("toolchain", "prepare dnf", None);
        command.run(&builder.toolchain(toolchain, "dnf"), self.step(&task)).root()
    }

    /// `repaired` is `base` with its repairs, and `tools` has the package manager.
    pub fn list_distro(&self, needs: &Needs, base: &PinnedImage, repaired: &State, tools: &State) -> State {
        let arch = needs.platform;
        let task = Task::new(arch, format_args!("list packages of {}", needs.distro), Some(Key::Base));
        let image = (repaired, LoginImage { image: base.clone(), platform: arch });
        let command =
            self.listing(&Job::ListDistro(needs.clone()), image, &format!("{}/{arch}", needs.distro), &task);
        command.run(tools, self.step(&task)).at(paths::OUT)
    }

    /// rpm writes to a database even to read it, so the image is not mounted read-only.
    fn listing(&self, job: &Job, (image, name): (&State, LoginImage), indexes: &str, task: &Task) -> Exec {
        self.with_logins(self.resolving_job(job, task), 0, image)
            .env(LISTED_IMAGE_VARIABLE, serde_json::to_string(&name).expect("it has only text keys"))
            .mount(paths::INPUT, self.whole_image(image, Mount::disposable))
            .mount(paths::INDEXES, self.cache(&format!("indexes/{indexes}"), Sharing::Locked))
    }

    /// Another mirror may offer other versions, so here the mirrors are part of the cache key. So is
    /// whether there is a proxy, which may know a host that was passed over.
    fn resolving_job(&self, job: &Job, task: &Task) -> Exec {
        let command = self.online_job(job, task).env("GPUFILE_MIRROR", self.mirrors().to_string());
        command.env("IS_PROXIED", self.options.exec.proxy.is_some().to_string())
    }

    pub(super) fn base(&self, base: &PinnedImage, arch: Arch) -> State {
        self.image(base, &arch.platform(), Some(Key::Base))
    }
}
