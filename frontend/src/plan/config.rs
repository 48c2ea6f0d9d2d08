//! The image's variables, labels and entrypoint.

use gpufile_model::limits::ExpansionBudget;
use gpufile_model::nvidia;
use gpufile_model::nvidia::requirement;
use gpufile_model::request::Request;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::{ENTRYPOINT, Resolved};
use gpufile_model::tags::Rebuild;
use gpufile_oci::ImageConfig;

/// What Docker gives a container whose image sets none.
pub const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The configuration of the base that the user asked for, whether it was pulled or is being rebuilt.
pub fn starting_config(pulled: &ImageConfig, rebuild: Option<&Rebuild>) -> ImageConfig {
    let mut config = pulled.derived();
    if config.env("PATH").is_none() {
        config.set_env("PATH", DEFAULT_PATH);
    }
    if let Some(rebuild) = rebuild {
        rebuild.env.iter().for_each(|(name, value)| config.set_env(name, value));
        rebuild.labels.iter().for_each(|(name, value)| config.set_label(name, value));
        if rebuild.entrypoint {
            config.set_entrypoint(&[ENTRYPOINT]);
        }
    }
    config
}

pub fn configure(
    request: &Request,
    resolved: &Resolved,
    pulled: &ImageConfig,
) -> Result<ImageConfig, RequestError> {
    let selection = &resolved.selection;
    let mut config = starting_config(pulled, resolved.rebuild.as_ref());
    for (component, version) in &selection.versions {
        nvidia::configure(*component, &mut config, version, &request.requirements, selection.platform);
    }
    requirement::admit_oldest_driver(&mut config, &request.requirements);
    let mut allowance = ExpansionBudget::default();
    for (name, template) in &request.env {
        allowance
            .spend(template.length_with(|variable| config.env(variable)))
            .map_err(|excess| RequestError::new(Key::Env(name.clone()), format!("`{name}` {excess}")))?;
        let value = template.substitute(|variable| config.env(variable)).finish().map_err(|unknown| {
            let message =
                format!("`{unknown}` is neither an argument with a value nor a variable of the image");
            RequestError::new(Key::Env(name.clone()), message).on(selection.platform)
        })?;
        config.set_env(name, &value);
    }
    request.labels.iter().for_each(|(name, value)| config.set_label(name, value));
    Ok(config)
}
