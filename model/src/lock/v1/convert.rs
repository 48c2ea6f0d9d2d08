//! How the format's types are declared, and turned into the model's and back.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// What a lock has in place of the model's `M`.
pub trait Written<M>: Sized {
    fn of(model: &M) -> Self;
    /// The error says what planning could not trust.
    fn read(self) -> Result<M, String>;
}

/// Declares a JSON object that has no other members, as `"member" => field_of_the_model: Type`.
/// A member marked `or default` is left out when it is empty. `as` gives the model's shape where that is
/// nested, which `serde(flatten)` cannot do without letting unknown members pass.
macro_rules! object {
    (
        $(#[$attribute:meta])* $name:ident for $model:path {
            $($member:literal $(or $default:ident)? => $field:ident: $type:ty,)*
        } $(checked by $check:path)?
    ) => {
        object! {
            $(#[$attribute])* $name for $model { $($member $(or $default)? => $field: $type,)* }
            as { $($field),* } $(checked by $check)?
        }
    };
    (
        $(#[$attribute:meta])* $name:ident for $model:path {
            $($member:literal $(or $default:ident)? => $field:ident: $type:ty,)*
        } as { $($shape:tt)* } $(checked by $check:path)?
    ) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$attribute])*
        pub struct $name {
            $(
                #[serde(rename = $member $(, $default, skip_serializing_if = "super::convert::is_default")?)]
                pub(super) $field: $type,
            )*
        }

        impl Written<$model> for $name {
            fn of(model: &$model) -> Self {
                type Model = $model;
                let Model { $($shape)* } = model;
                Self { $($field: Written::of($field)),* }
            }

            fn read(self) -> Result<$model, String> {
                type Model = $model;
                $(let $field = self.$field.read()?;)*
                let model = Model { $($shape)* };
                $($check(&model)?;)?
                Ok(model)
            }
        }
    };
}

/// Declares a choice of words, as `"word" => VariantOfTheModel`. One with a value is an object of one member.
macro_rules! choice {
    ($name:ident for $model:path { $($word:literal => $variant:ident $(($value:ident: $type:ty))?),* $(,)? }) => {
        #[derive(PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(remote = "Self")]
        pub enum $name {
            $(#[serde(rename = $word)] $variant $(($type))?,)*
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = super::convert::with_members_among(&[$($word),*], deserializer)?;
                Self::deserialize(value).map_err(serde::de::Error::custom)
            }
        }

        impl Written<$model> for $name {
            fn of(model: &$model) -> Self {
                type Model = $model;
                match model {
                    $(Model::$variant $(($value))? => Self::$variant $((Written::of($value)))?,)*
                }
            }

            fn read(self) -> Result<$model, String> {
                type Model = $model;
                Ok(match self {
                    $(Self::$variant $(($value))? => Model::$variant $(($value.read()?))?,)*
                })
            }
        }
    };
}

pub(super) use {choice, object};

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// serde takes a second member beside an enum's for bad syntax, not for an unknown member.
pub fn with_members_among<'de, D: Deserializer<'de>>(
    known: &'static [&'static str],
    deserializer: D,
) -> Result<Value, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let mut members = value.as_object().into_iter().flat_map(|object| object.keys());
    match members.find(|member| !known.contains(&member.as_str())) {
        Some(member) => Err(Error::unknown_field(member, known)),
        None => Ok(value),
    }
}

impl<M, W: Written<M>> Written<Option<M>> for Option<W> {
    fn of(model: &Option<M>) -> Self {
        model.as_ref().map(W::of)
    }

    fn read(self) -> Result<Option<M>, String> {
        self.map(W::read).transpose()
    }
}

impl<M, W: Written<M>> Written<Box<M>> for Box<W> {
    fn of(model: &Box<M>) -> Self {
        Box::new(W::of(model))
    }

    fn read(self) -> Result<Box<M>, String> {
        W::read(*self).map(Box::new)
    }
}

impl<M, W: Written<M>> Written<Vec<M>> for Vec<W> {
    fn of(model: &Vec<M>) -> Self {
        model.iter().map(W::of).collect()
    }

    fn read(self) -> Result<Vec<M>, String> {
        self.into_iter().map(W::read).collect()
    }
}

impl<M: Ord, W: Written<M>> Written<BTreeSet<M>> for Vec<W> {
    fn of(model: &BTreeSet<M>) -> Self {
        model.iter().map(W::of).collect()
    }

    fn read(self) -> Result<BTreeSet<M>, String> {
        self.into_iter().map(W::read).collect()
    }
}

impl<K: Ord, M, L: Written<K> + Ord, W: Written<M>> Written<BTreeMap<K, M>> for BTreeMap<L, W> {
    fn of(model: &BTreeMap<K, M>) -> Self {
        model.iter().map(|(key, value)| (L::of(key), W::of(value))).collect()
    }

    fn read(self) -> Result<BTreeMap<K, M>, String> {
        self.into_iter().map(|(key, value)| Ok((key.read()?, value.read()?))).collect()
    }
}
