//! Packages and repositories of both families, as values.

pub mod deb;
mod family;
mod image_file;
mod metadata;
mod os_release;
pub mod plain;
mod query;
mod repository;
pub mod rpm;

pub use self::family::Family;
pub use self::image_file::{FileContents, ImageFile};
pub use self::metadata::{
    Alternatives, Dependency, IndexEntry, Operator, PackageFile, PackageMetadata, PackageVersion, file_name,
    is_foreign_namesake,
};
pub use self::os_release::OsRelease;
pub use self::query::{InstallPurpose, InstallRequest, Query};
pub use self::repository::NvidiaRepository;
