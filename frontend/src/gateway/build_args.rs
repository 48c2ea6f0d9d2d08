//! The build arguments that steer gpufile itself.

use std::str::FromStr;

use gpufile_llb::docker::Options;
use gpufile_llb::gateway::BuildError;
use gpufile_model::request_error::listed;
use strum::{EnumString, VariantNames};

pub const LOCK: &str = "GPUFILE_LOCK";

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum LockPolicy {
    Require,
}

pub fn read<T: FromStr + VariantNames>(options: &Options, name: &str) -> Result<Option<T>, BuildError> {
    let Some(value) = options.get(&format!("build-arg:{name}")) else { return Ok(None) };
    let refusal =
        |_| BuildError::new(format!("{name} is `{value}`, but must be one of {}", listed(T::VARIANTS)));
    value.parse().map(Some).map_err(refusal)
}
