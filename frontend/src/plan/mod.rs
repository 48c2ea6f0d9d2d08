//! From a [`Resolved`] to LLB and an image configuration. Nothing here reads or evaluates anything.

mod builder;
mod compile;
mod install;
mod layers;
mod resolving;

pub use builder::{Builder, Task};
use gpufile_llb::docker::ImageConfig;
use gpufile_llb::llb::State;
use itertools::Itertools;
use layers::{Layer, Unpacking};

use crate::distro::PackageFile;
use crate::problem::{Key, Problem};
use crate::request::Request;
use crate::resolve::{Resolved, Stack};
use crate::steps::unpack::Purpose;

/// What Docker gives a container whose image sets none.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Plan {
    pub filesystem: State,
    pub config: ImageConfig,
}

impl Builder<'_> {
    pub fn plan(
        &self,
        request: &Request,
        resolved: &Resolved,
        base_config: &ImageConfig,
    ) -> Result<Plan, Problem> {
        let Resolved { base, stack, distro, toolchain } = resolved;
        let mut config = self.configure(request, stack, base_config)?;
        let mut describe = |layer: &str| config.describe_layer(&format!("gpufile: {layer}"));
        let names = |packages: &[PackageFile]| packages.iter().map(|package| &package.name).join(" ");

        let mut filesystem = self.base(base, stack.platform);
        if !distro.before.is_empty() || !stack.remove.is_empty() {
            filesystem = self.install(
                stack,
                &filesystem,
                &distro.before,
                &stack.remove,
                "the distro's packages",
                Key::Base,
            );
            describe(&format!("install {}", names(&distro.before)));
        }
        let mut layers = self.vendor_layers(stack);
        layers.extend(
            toolchain.iter().flat_map(|toolchain| self.compile_all(stack, &distro.sysroot, toolchain)),
        );
        if !layers.is_empty() {
            filesystem = self.register(stack, &filesystem, &layers);
            layers.iter().for_each(|layer| describe(&layer.description));
            describe("register packages");
        }
        if !distro.after.is_empty() {
            filesystem =
                self.install(stack, &filesystem, &distro.after, &[], "the recipe's packages", Key::Packages);
            describe(&format!("install {}", names(&distro.after)));
        }
        Ok(Plan { filesystem, config })
    }

    /// Components share no layer, so that changing one leaves the others' digests alone.
    fn vendor_layers(&self, stack: &Stack) -> Vec<Layer> {
        let Stack { platform, family, layout, .. } = stack;
        let unpacking =
            Unpacking { builder: self, scope: platform, family: *family, layout, purpose: Purpose::Layer };
        let of_component = |component: Option<_>| {
            let packages = stack
                .vendor
                .iter()
                .filter(|package| package.component == component)
                .map(|package| &package.file);
            let what = component.map_or("NVIDIA's".to_owned(), |component: crate::components::Component| {
                component.to_string()
            });
            unpacking.layers(
                &packages.collect_vec(),
                &what,
                Some(&component.map_or(Key::Packages, Into::into)),
            )
        };
        stack.vendor.iter().map(|package| package.component).unique().flat_map(of_component).collect()
    }

    fn configure(
        &self,
        request: &Request,
        stack: &Stack,
        base_config: &ImageConfig,
    ) -> Result<ImageConfig, Problem> {
        let mut config = base_config.derived();
        if config.env("PATH").is_none() {
            config.set_env("PATH", DEFAULT_PATH);
        }
        for (component, version) in &stack.versions {
            component.configure(&mut config, version, request.contents.flavor, stack.platform);
        }
        for (name, template) in &request.env {
            let value = template.substitute(|variable| config.env(variable)).finish().map_err(|unknown| {
                let message =
                    format!("`{unknown}` is neither declared under `args` nor a variable of the image");
                Problem::new(Key::Env(name.clone()), message).on(stack.platform)
            })?;
            config.set_env(name, &value);
        }
        for (name, value) in &request.labels {
            config.set_label(name, value);
        }
        Ok(config)
    }
}
