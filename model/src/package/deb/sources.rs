//! apt's settings for a vendor's repository.

use anyhow::{Result, ensure};

use crate::package::image_file::{FileContents, ImageFile};
use crate::package::repository::VendorRepository;

pub fn repository_file(name: &str) -> String {
    format!("/etc/apt/sources.list.d/{name}.list")
}

pub fn repository_files(repository: &VendorRepository, armoured_key: &str) -> Result<Vec<ImageFile>> {
    // Older apt reads only binary keys, and the armour's body is just that in base64.
    let lines = armoured_key.lines().map(str::trim).skip_while(|line| !line.starts_with("-----BEGIN PGP"));
    let body: String =
        lines.skip_while(|line| !line.is_empty()).take_while(|line| !line.starts_with(['=', '-'])).collect();
    ensure!(!body.is_empty(), "{}{} is not a PGP key", repository.url, repository.key);
    let name = format!("nvidia-{}.gpg", repository.key.trim_end_matches(".pub"));
    // `apt-key del`, which NVIDIA advises for its old key, cannot reach the first copy. The second
    // serves sources that the user adds, and apt before 1.1.
    let [own, trusted] = [format!("/usr/share/keyrings/{name}"), format!("/etc/apt/trusted.gpg.d/{name}")];
    // To apt, `./` makes this another source than the `/` of NVIDIA's cuda-keyring package, so the
    // two do not conflict over `Signed-By` when a user installs that.
    let source = format!("deb [signed-by={own}] {} ./\n", repository.url);
    let keys = [own, trusted].map(|path| ImageFile::new(path, FileContents::Base64(body.clone())));
    Ok(keys.into_iter().chain([ImageFile::text(&repository.file, source)]).collect())
}
