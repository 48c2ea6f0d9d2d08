//! The JSON Schema that editors check recipes with.

pub const SCHEMA: &str = include_str!("schema.json");

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::{Value, json};
    use strum::{IntoEnumIterator, VariantNames};

    use super::*;
    use crate::component::Component;
    use crate::flavor::Flavor;
    use crate::recipe::request::KEYS;
    use crate::request::Origin;

    fn names(properties: &Value) -> BTreeSet<&str> {
        properties.as_object().unwrap().keys().map(String::as_str).collect()
    }

    #[test]
    fn it_has_the_keys_and_words_that_the_reader_takes() {
        let schema: Value = serde_json::from_str(SCHEMA).unwrap();
        let keys = &schema["$defs"]["keys"]["properties"];
        assert_eq!(
            &names(keys) | &names(&schema["properties"]),
            KEYS.iter().chain(Component::VARIANTS).copied().collect()
        );
        let options = |component: Component| &keys[component.to_string()]["anyOf"][1]["properties"];
        for component in Component::iter() {
            assert_eq!(names(options(component)), component.options().iter().copied().collect());
        }
        for (key, words) in
            [(&keys["flavor"], Flavor::VARIANTS), (&options(Component::Ucx)["from"], Origin::VARIANTS)]
        {
            assert_eq!(key["anyOf"][0]["anyOf"][0]["enum"], json!(words));
        }
    }
}
