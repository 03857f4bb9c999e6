<?php
// Runs the six patterns with php-amqplib against the broker on the given port, and prints what arrived as JSON.

require_once 'PhpAmqpLib/autoload.php';

use PhpAmqpLib\Connection\AMQPStreamConnection;
use PhpAmqpLib\Message\AMQPMessage;

function open_channel()
{
    static $connections = [];
    $connections[] = $connection = new AMQPStreamConnection('127.0.0.1', (int) $GLOBALS['argv'][1], 'guest', 'guest');
    return $connection->channel();
}

/** Consumes until that many have come, and acks each. */
function receive($channel, string $queue, int $count, ?callable $each = null): array
{
    $bodies = [];
    $tag = $channel->basic_consume($queue, '', false, false, false, false, function ($message) use (&$bodies, $each) {
        $bodies[] = $message->body;
        if ($each) $each($message);
        $message->ack();
    });
    while (count($bodies) < $count) $channel->wait(null, false, 30);
    $channel->basic_cancel($tag);
    return $bodies;
}

/** `$readers` has the keys of each subscriber, and how many messages it waits for. */
function through_exchange(string $type, array $readers, array $keys): array
{
    $sender = open_channel();
    $sender->exchange_declare($type, $type, false, false, false);
    $queues = [];
    foreach ($readers as [$bound, $count]) {
        $channel = open_channel();
        [$queue] = $channel->queue_declare('', false, false, true, false);
        foreach ($bound as $key) $channel->queue_bind($queue, $type, $key);
        $queues[] = [$channel, $queue, $count];
    }
    foreach ($keys as $key) $sender->basic_publish(new AMQPMessage($key), $type, $key);
    return array_map(fn($reader) => receive(...$reader), $queues);
}

$sender = open_channel();
$sender->queue_declare('greetings', false, false, false, false);
$sender->basic_publish(new AMQPMessage('hello'), '', 'greetings');
$arrived['simple'] = receive(open_channel(), 'greetings', 1);

$sender->queue_declare('tasks', false, true, false, false);
$sender->tx_select();
foreach (['a', 'b', 'c'] as $task) $sender->basic_publish(new AMQPMessage($task, ['delivery_mode' => 2]), '', 'tasks');
$sender->tx_commit();
$quitter = open_channel();
$quitter->basic_get('tasks');
$worker = open_channel();
$worker->basic_qos(0, 1, false);
$arrived['work'] = receive($worker, 'tasks', 3, fn($message) => $message->body === 'c' && $quitter->close());

$arrived['fanout'] = through_exchange('fanout', [[[''], 2], [[''], 2]], ['one', 'two']);
$arrived['routing'] = through_exchange('direct', [[['error'], 1], [['info', 'error'], 2]], ['debug', 'info', 'error']);
$arrived['topics'] = through_exchange('topic', [[['*.disk'], 1], [['kernel.#'], 2]], ['app.net', 'kernel', 'kernel.disk']);

[$server, $client] = [open_channel(), open_channel()];
$server->queue_declare('squares', false, false, false, false);
[$replies] = $client->queue_declare('', false, false, true, false);
$client->basic_publish(new AMQPMessage('12', ['reply_to' => $replies, 'correlation_id' => 'first']), '', 'squares');
receive($server, 'squares', 1, function ($request) use ($server) {
    $reply = new AMQPMessage((string) ($request->body ** 2), ['correlation_id' => $request->get('correlation_id')]);
    $server->basic_publish($reply, '', $request->get('reply_to'));
});
receive($client, $replies, 1, function ($reply) use (&$arrived) {
    $arrived['rpc'] = [$reply->get('correlation_id'), $reply->body];
});

echo json_encode($arrived);
