//! Builds a request for several platforms: resolve or read the lock, plan, solve.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::try_join_all;
use gpufile_llb::Location;
use gpufile_llb::docker::{BuildFile, NamedContext, Options};
use gpufile_llb::gateway::{BuildError, Gateway, Solved};
use gpufile_llb::llb::State;
use gpufile_model::arch::Arch;
use gpufile_model::catalog::may_be_archived;
use gpufile_model::lock::Lock;
use gpufile_model::problem::{Key, Problem};
use gpufile_model::recipe::{Lines, Recipe};
use gpufile_model::request::Request;
use gpufile_model::resolution::Resolved;
use gpufile_model::site::Site;
use gpufile_model::tags::nvidia_cuda_tag;
use gpufile_model::url::Mirrors;
use gpufile_oci::{ImageConfig, ImageName};
use itertools::Itertools;

use super::bases::BaseImage;
use super::failure::{Failure, quote_mistakes, quote_problem};
use super::files::Locked;
use super::switches::{LockPolicy, RebuildWhen};
use super::unlocked::{Target, Underway, with_differing_distro_rdma};
use super::{bases, switches, verify};
use crate::plan::{Builder, Plan, VENDOR_CONTEXT, VENDOR_NOTE};

pub struct Stacks<'a> {
    pub gateway: &'a Gateway,
    pub options: &'a Options,
    pub site: Site,
    own_image: State,
    pub rebuild_when: RebuildWhen,
    pub requires_lock: bool,
    pub vendor: Option<NamedContext<'a>>,
    warned_of: RefCell<BTreeSet<String>>,
}

/// One of a recipe's targets, as a build needs it.
pub struct Order<'a> {
    pub target: Option<&'a str>,
    pub platforms: Vec<Arch>,
    /// The line of a Dockerfile that uses it.
    pub used_at: Option<Location>,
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

pub type PerPlatform<T> = BTreeMap<Arch, T>;

pub fn may_need_repair(image: &ImageName) -> bool {
    !image.has_digest() && may_be_archived(image)
}

impl<'a> Stacks<'a> {
    pub async fn new(gateway: &'a Gateway, options: &'a Options) -> Result<Self, BuildError> {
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
            own_image: gateway.own_filesystem()?,
            rebuild_when: switches::read(options, switches::REBUILD)?.unwrap_or_default(),
            requires_lock: switches::read(options, switches::LOCK)? == Some(LockPolicy::Require),
            vendor,
            warned_of: RefCell::default(),
        })
    }

    /// All that one build needs of a recipe comes at once, so that versions can agree.
    pub async fn recipe(
        &self,
        source: &Locked,
        orders: &[Order<'_>],
    ) -> Result<Vec<PerPlatform<Built>>, BuildError> {
        let file = &source.file;
        let read = |order: &Order| {
            let request = Recipe::parse(&file.source.data)
                .and_then(|recipe| recipe.request(order.target, &self.options.build_args));
            let quoted = |mistakes: Vec<_>| quote_mistakes(&mistakes, &file.source);
            request.map_err(|mistakes| order.used_at.iter().fold(quoted(mistakes), BuildError::at))
        };
        let requests: Vec<_> = orders.iter().map(read).try_collect()?;
        let targets = orders.iter().zip(&requests).map(|(order, (request, lines))| Target {
            name: order.target.map_or("the top level".to_owned(), |name| format!("`{name}`")),
            request,
            platforms: &order.platforms,
            builder: self.builder(file, lines, order.target.unwrap_or_default()),
            used_at: order.used_at.as_ref(),
        });
        let targets = targets.collect_vec();
        let blame_first = |error| targets.iter().take(1).fold(error, |error, first| first.blame(error));
        let built = match self.lock_of(source).map_err(blame_first)? {
            Some(lock) => self.locked_targets(source, lock, &targets).await?,
            None => self.build_unlocked(&targets).await?,
        };
        for (target, built) in targets.iter().zip(&built) {
            self.announce_repairs(&target.builder, &target.request.base, built).await?;
        }
        Ok(built)
    }

    async fn locked_targets(
        &self,
        source: &Locked,
        lock: &Lock,
        targets: &[Target<'_>],
    ) -> Result<Vec<PerPlatform<Built>>, BuildError> {
        let building = targets.iter().map(async |target @ Target { request, platforms, builder, .. }| {
            let built =
                self.build_locked((source, lock), builder, (request, Some(&request.contents)), platforms);
            let built = built.await.map_err(|error| target.blame(error))?;
            self.repeat_locked_warnings(builder, &built).await?;
            Ok::<_, BuildError>(built)
        });
        let built = try_join_all(building).await?;
        let torn =
            with_differing_distro_rdma(&targets.iter().map(|target| target.request).collect_vec(), &built);
        let target = torn.first().map(|&place| &targets[place]);
        self.announce_differing_rdma(target, "run `gpufile lock --update packages`").await?;
        Ok(built)
    }

    /// What to use in place of an image that a Dockerfile names on `line`, for the platforms on which
    /// it is gone or its distro's repositories are.
    pub async fn replacement(
        &self,
        source: &Locked,
        line: u32,
        image: &ImageName,
        platforms: &[Arch],
    ) -> Result<PerPlatform<Built>, BuildError> {
        let may_be_archived = may_need_repair(image);
        if image.has_digest()
            || !(may_be_archived || nvidia_cuda_tag(image).is_some() || source.lock.is_some())
        {
            return Ok(PerPlatform::new());
        }
        let (file, lines, request) =
            (&source.file, Lines::from([(Key::Base, line)]), Request::just(image.clone()));
        let builder = self.builder(file, &lines, "");
        let mut built = match &source.lock {
            Some(lock) => {
                let built = self.build_locked((source, lock), &builder, (&request, None), platforms).await?;
                self.repeat_locked_warnings(&builder, &built).await?;
                built
            }
            None => {
                let mut bases = self.bases(&builder, image, platforms).await?;
                bases.retain(|_, base| may_be_archived || base.rebuild.is_some());
                if bases.is_empty() {
                    PerPlatform::new()
                } else {
                    let (name, builder) = (image.to_string(), builder.clone());
                    let target = Target { name, request: &request, platforms, builder, used_at: None };
                    let built = self.build_on_bases(vec![Underway::new(self, &target, bases)]).await?;
                    built.into_iter().flatten().collect()
                }
            }
        };
        built.retain(|_, built| built.resolved.replaces_base());
        self.announce_repairs(&builder, image, &built).await?;
        Ok(built)
    }

    /// `stage` is the name that `--no-cache-filter` knows the stack by.
    pub fn builder<'b>(&'b self, file: &BuildFile, lines: &'b Lines, stage: &str) -> Builder<'b> {
        Builder {
            own_image: self.own_image.clone(),
            platform: self.gateway.build_platform().clone(),
            can_merge: self.gateway.supports("mergeop"),
            can_choose_cache_keys: self.gateway.supports("exec.mount.cache.content"),
            ignore_cache: self.options.ignores_cache(stage),
            occasion: None,
            options: self.options,
            inputs: &self.gateway.inputs,
            vendor: self.vendor.clone(),
            recipe: Arc::clone(&file.source),
            lines,
        }
    }

    pub async fn bases(
        &self,
        builder: &Builder<'_>,
        name: &ImageName,
        platforms: &[Arch],
    ) -> Result<PerPlatform<BaseImage>, BuildError> {
        let look_up = async |&arch: &Arch| {
            let found = bases::look_up_or_rebuild(self, name, &arch.platform(), self.rebuild_when).await;
            let problem = |cause| Problem::new(Key::Base, format!("cannot use {name}: {cause}")).on(arch);
            found.map(|base| (arch, base)).map_err(|cause| quote_problem(&problem(cause), builder))
        };
        try_join_all(platforms.iter().unique().map(look_up)).await.map(BTreeMap::from_iter)
    }

    /// Each is said once, however many targets and attempts come to it.
    pub async fn warn(&self, builder: &Builder<'_>, warnings: &[Problem]) -> Result<(), BuildError> {
        for Problem { key, message } in warnings {
            let is_new = self.warned_of.borrow_mut().insert(message.clone());
            if is_new {
                self.gateway.warn(message, builder.location(key).as_ref()).await?;
            }
        }
        Ok(())
    }

    /// No step resolves, so none would tell of the fallbacks that the lock pins.
    async fn repeat_locked_warnings(
        &self,
        builder: &Builder<'_>,
        built: &PerPlatform<Built>,
    ) -> Result<(), BuildError> {
        for Built { resolved, .. } in built.values() {
            self.warn(builder, &resolved.stack.warnings).await?;
            self.warn(builder, &resolved.distro.warnings).await?;
        }
        Ok(())
    }

    pub async fn solve(
        &self,
        builder: &Builder<'_>,
        request: &Request,
        base: &BaseImage,
        resolved: Resolved,
    ) -> Result<Built, Failure> {
        resolved
            .resolution()
            .satisfies(&request.contents, resolved.stack.platform)
            .map_err(Failure::Unplannable)?;
        let Plan { filesystem, mut config, report } =
            builder.plan(request, &resolved, &base.config).map_err(Failure::Unplannable)?;
        let checking = verify::stack(self.gateway, builder, report.as_ref(), &mut config);
        let solved = match futures_util::join!(self.gateway.solve(&filesystem), checking) {
            (Ok(solved), checked) => checked.map(|()| solved)?,
            (Err(error), _) => return Err(self.explain(error, builder, &resolved).await),
        };
        Ok(Built { filesystem, solved, config, base_config: base.config.clone(), resolved })
    }
}
