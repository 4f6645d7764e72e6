//! Macros that declare options.

/// Defines an enum that is parsed from, printed as and saved as its names.
macro_rules! named_choice {
    ($(#[$doc:meta])* $choice:ident, $kind:literal { $($(#[$item_doc:meta])* $item:ident = $name:literal $(| $alias:literal)?,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $choice {
            $($(#[$item_doc])* #[serde(rename = $name)] $item,)+
        }

        impl $choice {
            pub(crate) const NAMES: &[&str] = &[$($name, $($alias,)?)+];
        }

        impl std::str::FromStr for $choice {
            type Err = $crate::base::error::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                match name.to_lowercase().as_str() {
                    $($name $(| $alias)? => Ok(Self::$item),)+
                    _ => {
                        let hint = $crate::base::error::alternatives(name, Self::NAMES, "choices");
                        Err(invalid!("unknown {} `{}`{}", $kind, name, hint))
                    }
                }
            }
        }

        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(match self { $(Self::$item => $name,)+ })
            }
        }
    };
}

/// Defines builder methods that each set one field.
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($argument:ident: $kind:ty) => $($field:ident).+ = $value:expr;)+) => {$(
        $(#[$doc])*
        pub fn $name(mut self, $argument: $kind) -> Self {
            self.$($field).+ = $value;
            self
        }
    )+};
}

pub(crate) use {named_choice, setters};
