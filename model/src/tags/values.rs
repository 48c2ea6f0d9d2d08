//! The versions and names that fill in a rule's `{placeholders}`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::catalog::{CATALOG, applying};
use super::condition::Image;
use crate::toolkit;
use crate::version::Version;

pub struct Values {
    release: Version,
    set: BTreeMap<&'static str, &'static str>,
}

impl Values {
    /// A later line replaces an earlier one, and `none` unsets.
    pub fn of(image: &Image) -> Self {
        let mut set = BTreeMap::new();
        set.extend(applying(&CATALOG.values, image).copied());
        set.retain(|_, value| *value != "none");
        Self { release: image.tag.release.clone(), set }
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.set.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Result<String, String> {
        let written = || self.fill(self.set.get(name).ok_or_else(|| format!("`{name}` has no value"))?);
        match name {
            "release" => Ok(self.release.to_string()),
            "series" => Ok(self.release.series().to_string()),
            "suffix" => Ok(toolkit::suffix(&self.release)),
            "major" => Ok(self.release.major().to_string()),
            // Lines are trimmed, but a few recorded values end in a space.
            "space" => Ok(" ".to_owned()),
            "cudnn-major" => Ok(self.get("cudnn")?.parse::<Version>()?.major().to_string()),
            "require" => {
                written()?.split(' ').map(driver_constraints).process_results(|mut all| all.join(" "))
            }
            _ => written(),
        }
    }

    pub fn fill(&self, template: &str) -> Result<String, String> {
        let Some((before, rest)) = template.split_once('{') else { return Ok(template.to_owned()) };
        let (name, after) = rest.split_once('}').ok_or_else(|| format!("`{template}` lacks a `}}`"))?;
        Ok([before, &self.get(name)?, &self.fill(after)?].concat())
    }
}

/// Spells out `DRIVERS:BRANDS`, the older driver branches on which those brands can run a release.
fn driver_constraints(word: &str) -> Result<String, String> {
    let Some((drivers, brands)) = word.split_once(':') else { return Ok(word.to_owned()) };
    let constraint = |(driver, brand): (&str, &str)| {
        let branch: u32 = driver.parse().map_err(|_| format!("`{driver}` is not a driver branch"))?;
        Ok(format!("brand={brand},driver>={branch},driver<{}", branch + 1))
    };
    drivers
        .split(',')
        .cartesian_product(brands.split(','))
        .map(constraint)
        .process_results(|mut all| all.join(" "))
}
