import java.util.Random;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/** Fills keyed state with args[0] MB over its first 100 records, and logs every record with its time. */
public class Heavy {
    private static final int KEYS = 100;
    private static final int ENTRY_BYTES = 500;

    public static void main(String[] args) throws Exception {
        long entriesPerKey = Long.parseLong(args[0]) * 1_000_000 / KEYS / ENTRY_BYTES;
        DataGeneratorSource<Long> ticks =
                new DataGeneratorSource<>(n -> n, Long.MAX_VALUE, RateLimiterStrategy.perSecond(10), Types.LONG);

        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSource(ticks, WatermarkStrategy.noWatermarks(), "ticks").uid("source")
                .keyBy(n -> n % KEYS, Types.LONG)
                .process(new Fill(entriesPerKey)).uid("fill")
                .sinkTo(new DiscardingSink<>()).uid("sink");
        env.execute("heavy");
    }

    static class Fill extends KeyedProcessFunction<Long, Long, Long> {
        private final long entries;
        private transient MapState<Integer, byte[]> ballast;

        Fill(long entries) {
            this.entries = entries;
        }

        @Override
        public void open(Configuration ignored) {
            ballast = getRuntimeContext().getMapState(
                    new MapStateDescriptor<>("ballast", Types.INT, PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
        }

        @Override
        public void processElement(Long n, Context context, Collector<Long> out) throws Exception {
            if (n < KEYS) {
                fill(new Random(n));
            }
            System.out.println("HEAVY n=" + n + " at=" + System.currentTimeMillis());
        }

        /** Random bytes keep the state from being compressed. */
        private void fill(Random random) throws Exception {
            for (int i = 0; i < entries; i++) {
                byte[] value = new byte[ENTRY_BYTES];
                random.nextBytes(value);
                ballast.put(i, value);
            }
        }
    }
}
