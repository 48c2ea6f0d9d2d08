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
    Available, Operator, PackageFile, PackageVersion, Record, Relation, Requirement, file_name,
    is_foreign_namesake,
};
pub use self::os_release::OsRelease;
pub use self::query::{InstallPurpose, Query, Wish};
pub use self::repository::VendorRepository;
