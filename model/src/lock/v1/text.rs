//! The format's single values. Names, paths and addresses reach the model only through their checks.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use gpufile_oci::{Digest, ImageName, Platform};
use indexmap::IndexMap;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use super::convert::Written;
use crate::catalog::Driver;
use crate::package::{self, plain};
use crate::timestamp::Timestamp;
use crate::url::Address;
use crate::version::Version;

macro_rules! shared_with_the_model {
    ($($type:ty),*) => {$(
        impl Written<Self> for $type {
            fn of(model: &Self) -> Self {
                Clone::clone(model)
            }

            fn read(self) -> Result<Self, String> {
                Ok(self)
            }
        }
    )*};
}

shared_with_the_model!(bool, u32, u64, usize, String, IndexMap<String, String>);
shared_with_the_model!(Digest, Driver, ImageName, Platform, Timestamp, Version, package::PackageVersion);

macro_rules! checked {
    ($($name:ident for $model:ty: $check:expr;)*) => {$(
        #[derive(PartialEq, Eq, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name($model);

        impl Written<$model> for $name {
            fn of(model: &$model) -> Self {
                Self(model.clone())
            }

            fn read(self) -> Result<$model, String> {
                $check(self.0.as_str())?;
                Ok(self.0)
            }
        }
    )*};
}

checked! {
    PackageName for String: plain::word;
    PackageVersion for package::PackageVersion: plain::word;
    Url for Address: plain::address;
}

/// Paths and strings sort differently, so this keeps the model's type.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ImagePath<T = String>(T);

impl<T: Clone + Into<PathBuf>> Written<T> for ImagePath<T> {
    fn of(model: &T) -> Self {
        Self(model.clone())
    }

    fn read(self) -> Result<T, String> {
        plain::image_path(&self.0.clone().into().to_string_lossy())?;
        Ok(self.0)
    }
}

/// One of a set of names that later releases add to, such as the components.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct Known<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Known<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        match text.parse() {
            Ok(value) => Ok(Self(value)),
            Err(_) if could_be_a_name(&text) => Err(Error::unknown_variant(&text, &[])),
            Err(error) => Err(Error::custom(error)),
        }
    }
}

fn could_be_a_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
}

impl<T: Clone> Written<T> for Known<T> {
    fn of(model: &T) -> Self {
        Self(model.clone())
    }

    fn read(self) -> Result<T, String> {
        Ok(self.0)
    }
}
