//! The JSON Schema that editors check recipes with.

use serde_json::{Map, Value, json};

use crate::component::Component;

/// All but the components.
const FRAME: &str = include_str!("schema.json");
const OPTIONS: &str = include_str!("options.schema.json");

pub fn schema() -> String {
    let [mut schema, options]: [Value; 2] =
        [FRAME, OPTIONS].map(|text| serde_json::from_str(text).expect("the built-in schema is JSON"));
    for component in Component::iter() {
        let own: Map<_, _> =
            component.options().into_iter().map(|key| (key.into(), options[key].clone())).collect();
        let map_form = json!({"type": "object", "additionalProperties": false, "properties": own});
        let mut description = component.definition().summary.clone();
        for (required, wanted) in &component.definition().requires {
            description += &format!(" It implies `{required}: {wanted}`.");
        }
        schema["$defs"]["keys"]["properties"][component.name()] = json!({
            "description": description,
            "anyOf": [{"$ref": "#/$defs/text"}, map_form, {"$ref": "#/$defs/removed"}],
        });
    }
    format!("{schema:#}\n")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use strum::VariantNames;

    use super::*;
    use crate::flavor::Flavor;
    use crate::recipe::request::KEYS;
    use crate::request::Origin;

    fn names(properties: &Value) -> BTreeSet<&str> {
        properties.as_object().unwrap().keys().map(String::as_str).collect()
    }

    #[test]
    fn it_has_the_keys_and_words_that_the_reader_takes() {
        let schema: Value = serde_json::from_str(&schema()).unwrap();
        let keys = &schema["$defs"]["keys"]["properties"];
        assert_eq!(
            &names(keys) | &names(&schema["properties"]),
            KEYS.into_iter().chain(Component::names()).collect()
        );
        let options: Value = serde_json::from_str(OPTIONS).unwrap();
        assert_eq!(names(&options), Component::iter().flat_map(Component::options).collect());
        for (key, words) in [(&keys["flavor"], Flavor::VARIANTS), (&options["from"], Origin::VARIANTS)] {
            assert_eq!(key["anyOf"][0]["anyOf"][0]["enum"], json!(words));
        }
    }
}
