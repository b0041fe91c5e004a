package kubectlflink;

import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A job that does nothing and ends at once. A cluster that has run it has loaded and compiled the
 * code that starts a job, and so starts the next one in a fraction of the time.
 */
public final class Primer {
    private Primer() {}

    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.fromSequence(0, 0).rebalance().print();
        env.execute();
    }
}
