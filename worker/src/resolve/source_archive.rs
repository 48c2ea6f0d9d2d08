//! Pins the source archive of a component that is to be compiled.

use anyhow::{Context, Result, bail};
use gpufile_model::compiled::{known_sources, no_such_version};
use gpufile_model::component::Component;
use gpufile_model::download::Download;
use gpufile_model::request::ComponentRequest;
use gpufile_model::site::Site;
use gpufile_model::template::fill;
use gpufile_model::version::Version;

use crate::fetch::{FetchError, Fetcher};
use crate::fs::check_whole_tar;

pub fn source_archive(
    component: Component,
    version: &Version,
    request: &ComponentRequest,
    site: &Site,
    fetcher: &Fetcher,
) -> Result<Download> {
    let upstream = || fill(&component.source().url, &[("version", &version.to_string())]).into();
    let url = request.url.clone().unwrap_or_else(upstream);
    let known = known_sources(component, site).get(version).copied().filter(|_| request.url.is_none());
    if let Some(sha256) = request.sha256.or(known) {
        return Ok(Download::new(url, sha256, None));
    }
    match fetcher.pin(&url) {
        Err(error) if FetchError::is_missing(&error) => {
            bail!(no_such_version(component, &request.version, &format!(" at {url}"), site))
        }
        pinned => {
            let pinned = pinned?;
            let unusable = || format!("{} is not a whole tar archive", fetcher.route(&url));
            // Whatever came would otherwise be pinned, in the cache and in the lock.
            check_whole_tar(&fetcher.get(&pinned)?).with_context(unusable)?;
            Ok(pinned)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_archive_is_pinned() {
        let mut archive = tar::Builder::new(Vec::new());
        let mut header = tar::Header::new_gnu();
        header.set_size(0);
        header.set_mode(0o644);
        header.set_mtime(0);
        archive.append_data(&mut header, "source/empty", std::io::empty()).unwrap();
        let whole = liblzma::encode_all(archive.into_inner().unwrap().as_slice(), 1).unwrap();
        let is_whole = |contents: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, contents).unwrap();
            check_whole_tar(file.path()).is_ok()
        };
        assert!(is_whole(&whole));
        let endless = [liblzma::decode_all(whole.as_slice()).unwrap(), vec![0; 17 << 20]].concat();
        assert!(!is_whole(&endless));
        for other in [&whole[..whole.len() - 4], &whole[..whole.len() / 2], b"", br#"{"error": "busy"}"#] {
            assert!(!is_whole(other), "{other:?}");
        }
    }
}
