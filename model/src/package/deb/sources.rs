//! apt's settings for a vendor's repository.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::package::image_file::{FileContents, ImageFile};
use crate::package::repository::NvidiaRepository;

pub fn repository_file(name: &str) -> String {
    format!("/etc/apt/sources.list.d/{name}.list")
}

pub fn repository_files(repository: &NvidiaRepository, key: &[u8]) -> Vec<ImageFile> {
    let name = format!("nvidia-{}.gpg", repository.key.trim_end_matches(".pub"));
    // `apt-key del`, which NVIDIA advises for its old key, cannot reach the first copy. The second
    // serves sources that the user adds, and apt before 1.1.
    let [own, trusted] = [format!("/usr/share/keyrings/{name}"), format!("/etc/apt/trusted.gpg.d/{name}")];
    // To apt, `./` makes this another source than the `/` of NVIDIA's cuda-keyring package, so the
    // two do not conflict over `Signed-By` when a user installs that.
    let source = format!("deb [signed-by={own}] {} ./\n", repository.url);
    // Older apt reads only binary keys.
    let keys = [own, trusted].map(|path| ImageFile::new(path, FileContents::Base64(STANDARD.encode(key))));
    keys.into_iter().chain([ImageFile::text(&repository.file, source)]).collect()
}
