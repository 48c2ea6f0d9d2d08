//! What a step needs to download: the network, mirrors, logins, the site's settings and the cache.

use std::collections::BTreeMap;

use gpufile_llb::docker::Options;
use gpufile_llb::llb::{Exec, Mount, Network, Sharing, State};
use gpufile_model::download::Download;
use gpufile_model::protocol::paths::LOGIN_IMAGES;
use gpufile_model::protocol::{Job, paths};
use gpufile_model::resolution::Resolved;
use gpufile_model::secret::{NETRC, PRIVATE_CA};
use gpufile_model::site;
use gpufile_model::url::Mirrors;
use itertools::Itertools;

use super::mount::whole_image;
use super::planner::{Planner, Task};
use super::vendored::{VENDOR_CONTEXT, with_vendored_files};

/// As [`Planner::job`], with the network and what it takes to download. Secrets are always asked
/// for, so that giving one changes no cache key.
pub fn online_job(planner: &Planner, job: &Job, task: &Task) -> Exec {
    let mut command = planner.job(job, task);
    let mut settings = planner.options().exec.clone();
    settings.proxy.get_or_insert_default().ftp_proxy = mirrors(planner.options()).as_ftp_proxy();
    if let Some(vendor) = planner.named_context(VENDOR_CONTEXT, &planner.daemon().platform) {
        command = with_vendored_files(command, job, &vendor);
        settings.network = Network::None;
    }
    command = command
        .settings(&settings)
        .mount(NETRC.path, Mount::secret(NETRC.id, true))
        .mount(PRIVATE_CA.path, Mount::secret(PRIVATE_CA.id, true))
        .mount(site::DIRECTORY, planner.own(site::DIRECTORY))
        .mount(paths::DOWNLOADS, planner.cache("downloads", Sharing::Shared));
    let images = job.downloads().into_iter().filter_map(|download| download.login_from.as_deref()).dedup();
    for (number, from) in images.enumerate() {
        command = with_logins(planner, command, number, &planner.base(&from.image, from.platform));
    }
    command
}

/// A folder of checked downloads, by name.
pub fn fetch(planner: &Planner, files: BTreeMap<String, Download>, task: &Task) -> State {
    online_job(planner, &Job::Fetch(files), task).run(&State::scratch(), planner.step(task)).at(paths::OUT)
}

/// Folders with every file that a plan of `resolved` downloads, by checksum.
pub fn all_downloads(planner: &Planner, resolved: &Resolved) -> Vec<State> {
    // Each image numbers its own tokens, so a step can read those of one only.
    let mut groups = BTreeMap::<_, BTreeMap<_, _>>::new();
    for download in resolved.downloads() {
        let image = download.login_from.as_ref().map(|from| from.image.exact_name().to_string());
        groups.entry(image).or_default().insert(download.sha256.hex(), download.clone());
    }
    let task = Task::new(resolved.selection.platform, "download everything", None);
    groups.into_values().map(|files| fetch(planner, files, &task)).collect()
}

/// Lets a step use the logins in an image's package sources.
pub fn with_logins(planner: &Planner, command: Exec, number: usize, image: &State) -> Exec {
    command.mount(format!("{LOGIN_IMAGES}/{number}"), whole_image(planner, image, Mount::read_only))
}

/// Faulty rules have stopped the build before anything is planned.
pub fn mirrors(options: &Options) -> Mirrors {
    Mirrors::from_build_args(&options.build_args).unwrap_or_default()
}
