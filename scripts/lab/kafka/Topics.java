import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * usage: Topics BROKER produce|consume TOPIC
 *
 * <p>Kafka's own console consumer can only guess at a topic's end, by a timeout. This one asks for it.
 */
public class Topics {
    public static void main(String[] args) throws Exception {
        if (args[1].equals("produce")) {
            create(args[0], args[2]);
            produce(args[0], args[2]);
        } else {
            consume(args[0], args[2]);
        }
    }

    /** One partition keeps the records in order. */
    private static void create(String broker, String topic) throws Exception {
        try (Admin admin = Admin.create(Map.<String, Object>of("bootstrap.servers", broker))) {
            admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
        } catch (ExecutionException failure) {
            if (!(failure.getCause() instanceof TopicExistsException)) {
                throw failure;
            }
        }
    }

    private static void produce(String broker, String topic) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        Map<String, Object> config = Map.of("bootstrap.servers", broker, "max.in.flight.requests.per.connection", 1);
        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                producer.send(new ProducerRecord<>(topic, line), (sent, failure) -> {
                    if (failure != null) {
                        fail(failure.toString());
                    }
                });
            }
        }
    }

    /** Prints what was committed before the oldest open transaction. */
    private static void consume(String broker, String topic) {
        Map<String, Object> config = Map.of("bootstrap.servers", broker, "isolation.level", "read_committed",
                "allow.auto.create.topics", false, "fetch.max.wait.ms", 50);
        try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
                    .map(info -> new TopicPartition(topic, info.partition()))
                    .toList();
            if (partitions.isEmpty()) {
                fail("there is no topic " + topic);
            }
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
            while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> System.out.println(record.value()));
            }
        }
    }

    private static void fail(String message) {
        System.err.println("lab: " + message);
        System.exit(1);
    }
}
