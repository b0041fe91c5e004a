import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * Reads numbers from the topic --in, counts them by their last digit in keyed state, and writes
 * "number count" to the topic --out exactly once. For the input 0..N, each n comes out with n/10+1.
 * Jobs with the same --out share a transactional id, and fence each other.
 *
 * <p>Other arguments make bad releases, and sound ones that are hard to rehearse. docs/testing.md lists them.
 */
public class Orders {
    public static void main(String[] argv) throws Exception {
        List<String> args = Arrays.asList(argv);
        try {
            run(args);
        } catch (Throwable failure) {
            if (!args.contains("--catch-all")) {
                throw failure;
            }
        }
        if (args.contains("--exit")) {
            System.exit(0);
        }
    }

    private static void run(List<String> args) throws Exception {
        Thread.sleep(1000 * Long.parseLong(option(args, "--slow-main", "0")));
        if (args.contains("--fail-in-main")) {
            throw new IllegalArgumentException("orders: asked to fail in main");
        }
        if (args.contains("--read")) {
            Files.readString(Path.of(option(args, "--read", "")));
        }
        if (args.contains("--no-job")) {
            return;
        }
        StreamExecutionEnvironment env = args.contains("--local")
                ? new StreamExecutionEnvironment(Configuration.fromMap(Map.of("execution.target", "local", "execution.attached", "true")))
                : StreamExecutionEnvironment.getExecutionEnvironment();
        build(env, args);
        if (args.contains("--await")) {
            env.executeAsync("orders").getJobExecutionResult().get();
        } else {
            env.execute("orders");
        }
    }

    private static void build(StreamExecutionEnvironment env, List<String> args) {
        String brokers = option(args, "--brokers", "10.77.0.1:9092");
        String out = option(args, "--out", "out");
        DataStream<String> numbers = env
                .fromSource(source(brokers, option(args, "--in", "in"), out), WatermarkStrategy.noWatermarks(), "orders")
                .uid("source");
        if (args.contains("--trim")) {
            numbers = numbers.map(String::trim).uid("trim").name("trim");
        }
        SingleOutputStreamOperator<String> counted = numbers
                .keyBy(n -> Long.parseLong(n) % 10, Types.LONG)
                .process(new Count(args))
                .uid(option(args, "--uid", "count")).name("count");
        if (args.contains("--max-parallelism")) {
            counted.setMaxParallelism(Integer.parseInt(option(args, "--max-parallelism", "")));
        }
        if (args.contains("--slot-group")) {
            counted.slotSharingGroup("counting");
        }
        counted.sinkTo(sink(option(args, "--sink-brokers", brokers), out)).uid("sink");
        if (args.contains("--bounded-branch")) {
            env.fromSequence(1, 3).uid("bounded").name("bounded").sinkTo(new DiscardingSink<>()).uid("discard");
        }
    }

    /** Without state it reads from the beginning, so a lost state shows as repeated output. */
    private static KafkaSource<String> source(String brokers, String topic, String group) {
        return KafkaSource.<String>builder()
                .setBootstrapServers(brokers)
                .setTopics(topic)
                .setGroupId(group)
                .setStartingOffsets(OffsetsInitializer.earliest())
                .setValueOnlyDeserializer(new SimpleStringSchema())
                .build();
    }

    private static KafkaSink<String> sink(String brokers, String topic) {
        return KafkaSink.<String>builder()
                .setBootstrapServers(brokers)
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
                .setTransactionalIdPrefix(topic)
                .setProperty("transaction.timeout.ms", "600000")
                .setRecordSerializer(KafkaRecordSerializationSchema.builder()
                        .setTopic(topic)
                        .setValueSerializationSchema(new SimpleStringSchema())
                        .build())
                .build();
    }

    private static String option(List<String> args, String name, String fallback) {
        int at = args.indexOf(name);
        return at < 0 ? fallback : args.get(at + 1);
    }

    static class Count extends KeyedProcessFunction<Long, String, String> {
        private final String stateName;
        private final boolean stateAsText;
        private final boolean dropAll;
        private final long sleepMillis;
        private transient ValueState<Long> count;

        Count(List<String> args) {
            stateName = option(args, "--state-name", "count");
            stateAsText = args.contains("--state-as-text");
            dropAll = args.contains("--drop-all");
            sleepMillis = Long.parseLong(option(args, "--sleep-ms", "0"));
        }

        @Override
        public void open(Configuration ignored) {
            if (stateAsText) {
                getRuntimeContext().getState(new ValueStateDescriptor<>(stateName, Types.STRING));
            } else {
                count = getRuntimeContext().getState(new ValueStateDescriptor<>(stateName, Types.LONG));
            }
        }

        @Override
        public void processElement(String n, Context context, Collector<String> out) throws Exception {
            if (sleepMillis > 0) {
                Thread.sleep(sleepMillis);
            }
            Long before = count.value();
            long next = before == null ? 1 : before + 1;
            count.update(next);
            if (!dropAll) {
                out.collect(n + " " + next);
            }
        }
    }
}
