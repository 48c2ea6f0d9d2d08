//! A request to build, and the last stage of building it: plan, solve and check.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use gpufile_llb::Location;
use gpufile_llb::gateway::{BuildError, Solved};
use gpufile_llb::llb::State;
use gpufile_model::arch::Arch;
use gpufile_model::request::Request;
use gpufile_model::request_error::{Key, RequestError};
use gpufile_model::resolution::Resolved;
use gpufile_model::timestamp::Timestamp;
use gpufile_oci::ImageConfig;
use itertools::Itertools;

use super::bases::{self, BaseImage};
use super::failure::{BuildFailure, quote_problem, with_location};
use super::session::Session;
use super::{Result, capabilities, verify};
use crate::plan::{self, Plan, Planner, SourceMap};

pub type PerPlatform<T> = BTreeMap<Arch, T>;

/// A request, and where it comes from.
pub struct Target<'a> {
    /// What messages call it.
    pub name: String,
    pub request: Request,
    pub platforms: &'a [Arch],
    pub planner: Planner<'a>,
    /// The line of a Dockerfile that uses it.
    pub used_at: Option<&'a Location>,
}

/// One platform's image, already solved.
#[derive(Clone)]
pub struct Built {
    pub filesystem: State,
    pub solved: Solved,
    pub config: ImageConfig,
    pub base_config: ImageConfig,
    pub resolved: Resolved,
}

impl Target<'_> {
    pub fn source_map(&self) -> &SourceMap {
        self.planner.source_map()
    }

    pub fn blame(&self, error: BuildError) -> BuildError {
        with_location(error, self.used_at)
    }

    pub async fn look_up_bases(&self, session: &Session<'_>) -> Result<PerPlatform<BaseImage>> {
        let name = &self.request.base;
        let look_up = async |&arch: &Arch| match bases::look_up_or_rebuild(
            session,
            name,
            &arch.platform(),
            session.rebuild_policy(),
        )
        .await
        {
            Ok(base) => Ok((arch, base)),
            Err(cause) => {
                let problem = RequestError::new(Key::Base, format!("cannot use {name}: {cause}"));
                Err(quote_problem(&problem.on(arch), self.source_map()))
            }
        };
        try_join_all(self.platforms.iter().unique().map(look_up)).await.map(BTreeMap::from_iter)
    }

    pub async fn solve(
        &self,
        session: &Session<'_>,
        base: &BaseImage,
        resolved: Resolved,
    ) -> Result<Built, BuildFailure> {
        let Session { gateway, options, .. } = session;
        let Self { request, planner, .. } = self;
        resolved
            .resolution()
            .satisfies(&request.requirements, resolved.selection.platform)
            .map_err(BuildFailure::Unplannable)?;
        let Plan { filesystem, mut config, report } =
            plan::image(planner, request, &resolved, &base.config).map_err(BuildFailure::Unplannable)?;
        let checking = verify::selection(gateway, self.source_map(), report.as_ref(), &mut config);
        let solved = match futures_util::join!(gateway.solve(&filesystem), checking) {
            (Ok(solved), checked) => checked.map(|()| solved)?,
            (Err(error), _) => return Err(capabilities::explain(gateway, planner, &resolved, error).await),
        };
        // The exporter of Docker's classic store does not apply this date itself.
        if let Some(seconds) = options.source_date_epoch() {
            config.set_created(&Timestamp::from_unix(seconds.into()).to_string());
        }
        Ok(Built { filesystem, solved, config, base_config: base.config.clone(), resolved })
    }
}
