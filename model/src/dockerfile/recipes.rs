//! `FROM recipe` and `FROM recipe:NAME`.

use super::Dockerfile;
use super::images::Reference;
use crate::diagnostic::Diagnostic;

pub const RECIPE_FILE: &str = "gpufile.yaml";
const RECIPE_IMAGE: &str = "recipe";

/// A reference to the recipe beside the Dockerfile.
pub struct RecipeUse<'a> {
    /// None for the top level.
    pub target: Option<&'a str>,
}

impl Reference {
    pub fn recipe(&self) -> Option<RecipeUse<'_>> {
        match self.name.strip_prefix(RECIPE_IMAGE)? {
            "" => Some(RecipeUse { target: None }),
            rest => {
                // `recipe:5000/app` is on a registry.
                let target = rest.strip_prefix(':').filter(|target| !target.contains(['/', '@']))?;
                Some(RecipeUse { target: Some(target) })
            }
        }
    }
}

impl Dockerfile {
    /// The daemon has one name for the image `recipe`, the image `recipe:latest` and a stage `recipe`,
    /// so what is supplied for one would silently replace the others.
    pub fn recipe_name_clash(&self, images: &[Reference]) -> Option<Diagnostic> {
        let mut uses =
            images.iter().filter(|image| image.recipe().is_some() && image.key().name == RECIPE_IMAGE);
        let first = uses.next()?;
        if let Some(stage) = self.stage_named(RECIPE_IMAGE) {
            let message = "BuildKit cannot tell this stage from the image `recipe`; give it another name";
            return Some(Diagnostic::new(self.stages[stage].line, message));
        }
        let other = uses.find(|image| image.name != first.name)?;
        let message = "BuildKit cannot tell `recipe:latest` from `recipe`; give that target another name";
        Some(Diagnostic::new(other.line, message))
    }
}
