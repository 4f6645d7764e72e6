//! Text for a person, in which settings stay typed until a front words them.

use std::cell::RefCell;
use std::fmt::{self, Arguments, Display, Write};

use serde::{Deserialize, Serialize};

use super::setting::{Advice, Setting};

/// Text and advice. It has no `Display`, so that no code can word it by accident.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Part {
    Text(String),
    Advice(Advice),
}

impl Message {
    /// The whole text, with each piece of advice as `wording` gives it.
    pub fn worded(&self, wording: impl Fn(&Advice) -> String) -> String {
        let word = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Advice(advice) => wording(advice),
        };
        steinfit_io::printable(&self.0.iter().map(word).collect::<String>()).into()
    }

    /// The settings that it names.
    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.0.iter().filter_map(|part| if let Part::Advice(advice) = part { Some(advice) } else { None })
    }

    fn push(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) => *text += &more,
            (_, part) => self.0.push(part),
        }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_string().into()
    }
}

impl From<Advice> for Message {
    fn from(advice: Advice) -> Self {
        Self(vec![Part::Advice(advice)])
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Advice { setting, value: None }.into()
    }
}

impl<T: Into<Message>> std::ops::Add<T> for Message {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        more.into().0.into_iter().for_each(|part| self.push(part));
        self
    }
}

/// Like `format!`, but a [`Setting`], an [`Advice`] or a [`Message`] among the arguments stays typed.
macro_rules! message {
    ($text:literal $(, $argument:expr)* $(,)?) => {{
        let draft = $crate::base::message::Draft::default();
        draft.write(format_args!($text $(, draft.slot(&$argument))*))
    }};
}

/// A message that is being formatted.
#[derive(Default)]
pub(crate) struct Draft(RefCell<Message>);

impl Draft {
    pub fn slot<'a>(&'a self, argument: &'a dyn Argument) -> impl Display {
        fmt::from_fn(move |f| argument.add_to(self, f))
    }

    pub fn write(&self, arguments: Arguments) -> Message {
        fmt::write(&mut &*self, arguments).expect("a draft takes any text");
        self.0.take()
    }
}

impl Write for &Draft {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().push(Part::Text(text.into()));
        Ok(())
    }
}

/// What `message!` takes after its text.
pub(crate) trait Argument {
    fn add_to(&self, draft: &Draft, f: &mut fmt::Formatter) -> fmt::Result;
}

impl<T: Display> Argument for T {
    fn add_to(&self, _: &Draft, f: &mut fmt::Formatter) -> fmt::Result {
        self.fmt(f)
    }
}

macro_rules! typed_arguments {
    ($($kind:ty => |$it:ident| $parts:expr;)+) => {$(
        impl Argument for $kind {
            fn add_to(&self, draft: &Draft, _: &mut fmt::Formatter) -> fmt::Result {
                let $it = self;
                $parts.into_iter().for_each(|part| draft.0.borrow_mut().push(part));
                Ok(())
            }
        }
    )+};
}

typed_arguments! {
    Setting => |it| [Part::Advice(Advice { setting: *it, value: None })];
    Advice => |it| [Part::Advice(it.clone())];
    Message => |it| it.0.clone();
    &Message => |it| it.0.clone();
}
