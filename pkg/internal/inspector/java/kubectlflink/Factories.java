package kubectlflink;

import java.lang.reflect.InvocationTargetException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.StateBackendOptions;
import org.apache.flink.runtime.state.CheckpointStorageLoader;
import org.apache.flink.runtime.state.StateBackendLoader;

/** Has Flink find the classes that a configuration names. None of them is started. */
final class Factories {
    static final String PART = "factory";

    private static final String RESTARTS = "org.apache.flink.runtime.executiongraph.failover.RestartBackoffTimeStrategyFactoryLoader";

    private Factories() {}

    static Void load(Configuration config, String haType, ClassLoader classes, boolean hasJob) throws Exception {
        if (haType != null && !haType.matches("(?i)none|standalone|kubernetes|zookeeper")) {
            try {
                Class.forName(haType, false, Factories.class.getClassLoader());
            } catch (ClassNotFoundException absent) {
                throw Fault.certain(PART, "high-availability.type is neither kubernetes nor zookeeper, nor a class of the image: " + haType, null);
            }
        }
        config.get(JobManagerOptions.SCHEDULER);
        // A session cluster leaves the rest to its jobs, which may bring the classes along.
        if (hasJob) {
            if (config.contains(StateBackendOptions.STATE_BACKEND)) {
                StateBackendLoader.loadStateBackendFromConfig(config, classes, null);
            }
            CheckpointStorageLoader.fromConfig(config, classes, null);
            restartStrategy(config);
        }
        return null;
    }

    /** Before Flink 2.0 the method has another form, and main() meets a wrong name. */
    private static void restartStrategy(Configuration config) throws IllegalAccessException {
        try {
            Class.forName(RESTARTS).getMethod("createRestartBackoffTimeStrategyFactory", Configuration.class, Configuration.class, boolean.class)
                    .invoke(null, config, config, true);
        } catch (ClassNotFoundException | NoSuchMethodException older) {
            return;
        } catch (InvocationTargetException failure) {
            throw Fault.certain(PART, Errors.root(failure), failure);
        }
    }
}
