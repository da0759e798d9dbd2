use redkit::Reply;

use crate::error::{code_of, free, redkit_code};
use crate::input::redkit_str;

/// What the server answered.
pub struct redkit_reply(Reply);

#[repr(C)]
pub enum redkit_reply_type {
    RedkitReplyNil = 0,
    RedkitReplyInt,
    RedkitReplyString,
    RedkitReplyArray,
    /// An error inside an array.
    RedkitReplyError,
}

/// One value in a reply. It is valid as long as the reply.
#[repr(C)]
pub struct redkit_value {
    pub value_type: redkit_reply_type,
    /// An integer, or the length of an array.
    pub integer: i64,
    /// A string, or the text of an error.
    pub text: redkit_str,
    /// The kind of an error, or REDKIT_OK.
    pub code: redkit_code,
    items: *const std::ffi::c_void,
}

pub(crate) fn own(reply: Reply) -> Box<redkit_reply> {
    Box::new(redkit_reply(reply))
}

fn value(reply: Option<&Reply>) -> redkit_value {
    use redkit_reply_type::*;
    let nil = redkit_value {
        value_type: RedkitReplyNil,
        integer: 0,
        text: redkit_str::of(""),
        code: redkit_code::RedkitOk,
        items: std::ptr::null(),
    };
    match reply {
        None | Some(Reply::Nil) => nil,
        Some(&Reply::Int(integer)) => redkit_value { value_type: RedkitReplyInt, integer, ..nil },
        Some(Reply::Status(text) | Reply::Bulk(text)) => {
            redkit_value { value_type: RedkitReplyString, text: redkit_str::of(text), ..nil }
        }
        Some(Reply::Error(error)) => redkit_value {
            value_type: RedkitReplyError,
            text: redkit_str::of(error.message()),
            code: code_of(error.kind()),
            ..nil
        },
        Some(array @ Reply::Array(items)) => redkit_value {
            value_type: RedkitReplyArray,
            integer: items.len() as i64,
            items: std::ptr::from_ref(array).cast(),
            ..nil
        },
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_reply_value(reply: Option<&redkit_reply>) -> redkit_value {
    value(reply.map(|reply| &reply.0))
}

/// An array's item, or nil if there is none at `index`.
///
/// # Safety
/// The reply that `array` came from must not have been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn redkit_value_item(array: Option<&redkit_value>, index: usize) -> redkit_value {
    // SAFETY: `value` set it, to null or to part of a reply that the caller says is alive.
    let array = array.and_then(|array| unsafe { array.items.cast::<Reply>().as_ref() });
    value(array.and_then(|array| array.as_array()?.get(index)))
}

#[unsafe(no_mangle)]
pub extern "C" fn redkit_reply_free(reply: Option<Box<redkit_reply>>) {
    free(reply);
}
