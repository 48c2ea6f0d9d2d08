//! What a lock says of single images, downloads, packages and files.

use gpufile_oci::{Digest, ImageName};
use serde::{Deserialize, Serialize};

use super::convert::{Written, choice, object};
use super::text::{ImagePath, Known, PackageName, PackageVersion, Url};
use crate::arch::Arch;
use crate::component::Component;
use crate::lock::validate::check_file;
use crate::package::plain;
use crate::{download, package, pinned_image, resolution, tags};

object!(PinnedImage for pinned_image::PinnedImage {
    "name" => name: ImageName,
    "digest" => digest: Option<Digest>,
});

object!(LoginImage for download::LoginImage {
    "image" => image: PinnedImage,
    "platform" => platform: Known<Arch>,
});

object!(Download for download::Download {
    "url" => url: Url,
    "sha256" => sha256: Digest,
    "size" or default => size: Option<u64>,
    "login_from" or default => login_from: Option<Box<LoginImage>>,
});

object!(PackageFile for package::PackageFile {
    "name" => name: PackageName,
    "version" => version: PackageVersion,
    "url" => url: Url,
    "sha256" => sha256: Digest,
    "size" or default => size: Option<u64>,
    "login_from" or default => login_from: Option<Box<LoginImage>>,
    "signed_by" or default => signed_by: Option<String>,
} as { name, version, download: download::Download { url, sha256, size, login_from }, signed_by });

object!(NvidiaPackage for resolution::NvidiaPackage {
    "component" => component: Option<Known<Component>>,
    "name" => name: PackageName,
    "version" => version: PackageVersion,
    "url" => url: Url,
    "sha256" => sha256: Digest,
    "size" or default => size: Option<u64>,
    "login_from" or default => login_from: Option<Box<LoginImage>>,
    "signed_by" or default => signed_by: Option<String>,
    "borrowed" => converted_from_rpm: Option<PackageMetadata>,
} as {
    component,
    file: package::PackageFile {
        name, version, download: download::Download { url, sha256, size, login_from }, signed_by
    },
    converted_from_rpm
});

object!(Archive for resolution::Archive {
    "url" => url: Url,
    "sha256" => sha256: Digest,
    "size" or default => size: Option<u64>,
    "login_from" or default => login_from: Option<Box<LoginImage>>,
    "extract" => extract: Vec<Extraction>,
} as { download: download::Download { url, sha256, size, login_from }, extract });

object!(Extraction for tags::Extraction {
    "to" => to: ImagePath,
    "strip" => strip: usize,
    "members" => members: Vec<String>,
});

object!(ImageFile for package::ImageFile {
    "path" => path: ImagePath,
    "mode" => mode: u32,
    "contents" => contents: FileContents,
} checked by check_file);

choice!(FileContents for package::FileContents {
    "text" => Text(text: String),
    "base64" => Base64(encoded: String),
    "appended" => Appended(text: String),
    "withheld" => Withheld,
});

object!(PackageMetadata for package::PackageMetadata {
    "name" => name: PackageName,
    "version" => version: PackageVersion,
    "requires" => requires: Vec<Vec<Dependency>>,
    "provides" => provides: Vec<Dependency>,
});

choice!(Operator for package::Operator {
    "<<" => Below, "<=" => AtMost, "=" => Exactly, ">=" => AtLeast, ">>" => Above,
});

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    relation: Option<Operator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<package::PackageVersion>,
}

impl Written<package::Dependency> for Dependency {
    fn of(package::Dependency { name, bound }: &package::Dependency) -> Self {
        let relation = bound.as_ref().map(|bound| Operator::of(&bound.relation));
        Self { name: name.clone(), relation, version: bound.as_ref().map(|bound| bound.version.clone()) }
    }

    fn read(self) -> Result<package::Dependency, String> {
        let relation = match (self.relation, self.version) {
            (Some(operator), Some(version)) => package::Dependency::new(self.name, operator.read()?, version),
            (None, None) => package::Dependency::any(self.name),
            _ => return Err(format!("`{}` has half a limit on its version", self.name.escape_debug())),
        };
        plain::relation(&relation)?;
        Ok(relation)
    }
}

impl Written<package::Alternatives> for Vec<Dependency> {
    fn of(model: &package::Alternatives) -> Self {
        Written::of(&model.0)
    }

    fn read(self) -> Result<package::Alternatives, String> {
        Written::read(self).map(package::Alternatives)
    }
}
