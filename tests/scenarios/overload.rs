//! Callers that do not await their calls.

use tokio::task::{JoinSet, yield_now};

use crate::support::*;

const MB: usize = 1 << 20;

/// Makes `count` calls of a megabyte each at a frozen server, one to a turn unless they are a `burst`.
/// Returns how many the server had to answer when it came back.
async fn flood<F>(rig: &mut Rig, count: usize, burst: bool, call: impl Fn() -> F) -> usize
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    call().await.unwrap();
    rig.server().signal("STOP");
    let mut calls = JoinSet::new();
    for _ in 0..count {
        calls.spawn(call());
        if !burst {
            yield_now().await;
        }
    }
    yield_now().await;
    rig.server().signal("CONT");
    let refusals: Vec<_> = calls.join_all().await.into_iter().filter(Result::is_err).collect();
    let answered = count - refusals.len();
    refusals.into_iter().for_each(|refusal| _ = assert_fails(refusal, ErrorKind::Unavailable, "over 256 MB"));
    call().await.unwrap();
    answered
}

fn patient(rig: &Rig) -> Client {
    Client::new(rig.url(), ClientOptions::default().timeout(LONG)).unwrap()
}

#[tokio::test]
async fn sends_past_the_limit_are_refused_and_have_no_effect() {
    let mut rig = Rig::single().await;
    let (queue, body) = (patient(&rig).queue("q").unwrap(), Body::from(vec![0; MB]));
    let send = || {
        let (queue, body) = (queue.clone(), body.clone());
        async move { queue.send(body).await.map(drop) }
    };
    let answered = flood(&mut rig, 1000, false, send).await;
    assert!((256..260).contains(&answered), "{answered}");
    assert_eq!(counts(&queue).await[0], answered as u64 + 2);
}

#[tokio::test]
async fn commands_past_the_limit_are_refused_unless_they_come_in_one_burst() {
    let mut rig = Rig::single().await;
    let (client, command) = (patient(&rig), Command::new("SET").arg("k").arg(vec![0; MB]));
    let set = || {
        let (client, command) = (client.clone(), command.clone());
        async move { client.call(command).await.map(drop) }
    };
    let answered = flood(&mut rig, 300, false, set).await;
    assert!((256..260).contains(&answered), "{answered}");
    assert_eq!(rig.server().calls_of("set"), answered as u64 + 2);
    assert_eq!(flood(&mut rig, 300, true, set).await, 300);
}
