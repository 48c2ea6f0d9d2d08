//! The connection to the daemon, and the settings that hold for a whole build.

use std::cell::RefCell;
use std::collections::BTreeSet;

use gpufile_llb::docker::{NamedContext, Options};
use gpufile_llb::gateway::{BuildError, Gateway};
use gpufile_model::catalog::CATALOG;
use gpufile_model::request_error::RequestError;
use gpufile_model::site::Site;
use gpufile_model::url::Mirrors;
use gpufile_oci::ImageName;

use super::build_args::{self, LOCK, LockPolicy};
use super::{Result, capabilities};
use crate::plan::{Planner, SourceMap, VENDOR_CONTEXT, VENDOR_NOTE};
use crate::policy::rebuild::{REBUILD, RebuildPolicy, RebuildWhen};

pub struct Session<'a> {
    pub gateway: &'a Gateway,
    pub options: &'a Options,
    /// For steps that belong to no target.
    pub planner: Planner<'a>,
    site: Site,
    rebuild_when: RebuildWhen,
    lock_policy: Option<LockPolicy>,
    is_vendored: bool,
    warned_of: RefCell<BTreeSet<String>>,
}

impl<'a> Session<'a> {
    pub async fn new(gateway: &'a Gateway, options: &'a Options) -> Result<Self> {
        let vendor = NamedContext::find(&gateway.inputs, options, VENDOR_CONTEXT, gateway.build_platform())?;
        if let Some(vendor) = &vendor {
            let note = gateway.solve(&vendor.state_with(&[VENDOR_NOTE])).await?;
            let refusal = format!("the context {VENDOR_CONTEXT} is not a folder that `gpufile vendor` wrote");
            gateway.read_file(&note, VENDOR_NOTE, 1).await.map_err(|error| error.context(&refusal))?;
        }
        Mirrors::from_build_args(&options.build_args)
            .map_err(|error| BuildError::new(format!("{error:#}")))?;
        Ok(Self {
            gateway,
            options,
            site: Site::load().map_err(|error| BuildError::new(format!("{error:#}")))?,
            planner: Planner::new(
                capabilities::daemon(gateway),
                gateway.own_filesystem()?,
                options,
                &gateway.inputs,
            ),
            rebuild_when: build_args::read(options, REBUILD)?.unwrap_or_default(),
            lock_policy: build_args::read(options, LOCK)?,
            is_vendored: vendor.is_some(),
            warned_of: RefCell::default(),
        })
    }

    pub fn rebuild_policy(&self) -> RebuildPolicy<'_> {
        RebuildPolicy { when: self.rebuild_when, nvidia_mirrors: &self.site.nvidia_mirrors }
    }

    pub fn toolchain_image(&self) -> &ImageName {
        self.site.toolchain.as_ref().unwrap_or(&CATALOG.toolchain.image)
    }

    pub fn is_vendored(&self) -> bool {
        self.is_vendored
    }

    /// The setting that keeps this build from going without a lock, if there is one.
    pub fn lock_demand(&self) -> Option<String> {
        match self.lock_policy {
            Some(LockPolicy::Require) => Some(format!("{LOCK}=require")),
            None if self.is_vendored => Some(VENDOR_CONTEXT.to_owned()),
            None => None,
        }
    }

    /// Each is said once, however many targets and attempts come to it.
    pub async fn warn(&self, source_map: &SourceMap, warnings: &[RequestError]) -> Result<()> {
        for RequestError { key, message } in warnings {
            let is_new = self.warned_of.borrow_mut().insert(message.clone());
            if is_new {
                self.gateway.warn(message, source_map.location(key).as_ref()).await?;
            }
        }
        Ok(())
    }
}
