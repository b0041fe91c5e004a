package kubectlflink;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.dag.Pipeline;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.runtime.OperatorIDPair;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobType;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobgraph.OperatorID;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.streaming.api.graph.StreamGraphHasherV2;
import org.apache.flink.streaming.api.graph.StreamNode;

/** Describes the job graph of a pipeline. No operator is opened for that. */
final class Graph {
    private Graph() {}

    static Object of(Pipeline pipeline, Configuration config, ClassLoader classes) {
        if (!(pipeline instanceof StreamGraph)) {
            return Json.object("batch", true);
        }
        StreamGraph stream = (StreamGraph) pipeline;
        JobGraph job = stream.getJobGraph(classes, null);
        Map<OperatorID, StreamNode> nodes = new HashMap<>();
        new StreamGraphHasherV2().traverseStreamGraphAndGenerateHashes(stream)
                .forEach((node, hash) -> nodes.put(new OperatorID(hash), stream.getStreamNode(node)));

        Map<String, String> overrides = config.get(PipelineOptions.PARALLELISM_OVERRIDES);
        List<Object> vertices = new ArrayList<>();
        for (JobVertex vertex : job.getVerticesSortedTopologicallyFromSources()) {
            String override = overrides.get(vertex.getID().toHexString());
            vertices.add(Json.object(
                    "parallelism", override == null ? vertex.getParallelism() : Integer.parseInt(override),
                    "maxParallelism", Math.max(0, vertex.getMaxParallelism()),
                    "slotGroup", vertex.getSlotSharingGroup().getSlotSharingGroupId().toHexString(),
                    "operators", operators(vertex, nodes)));
        }
        return Json.object(
                "vertices", vertices,
                "batch", job.getJobType() == JobType.BATCH,
                "checkpoints", job.isCheckpointingEnabled(),
                "dropsState", dropsState(config));
    }

    private static List<Object> operators(JobVertex vertex, Map<OperatorID, StreamNode> nodes) {
        List<Object> operators = new ArrayList<>();
        for (OperatorIDPair ids : vertex.getOperatorIDs()) {
            StreamNode node = nodes.get(ids.getGeneratedOperatorID());
            operators.add(Json.object(
                    "id", ids.getGeneratedOperatorID().toHexString(),
                    "uidHash", ids.getUserDefinedOperatorID().map(OperatorID::toHexString).orElse(null),
                    "uid", node == null ? null : node.getTransformationUID(),
                    "name", Errors.hide(node == null ? vertex.getName() : node.getOperatorName()),
                    "description", node == null || node.getTransformationUID() != null ? null : Errors.hide(node.getOperatorDescription())));
        }
        // Flink lists a chain from its end.
        Collections.reverse(operators);
        return operators;
    }

    private static boolean dropsState(Configuration config) {
        Map<String, String> settings = config.toMap();
        return Boolean.parseBoolean(settings.getOrDefault("execution.state-recovery.ignore-unclaimed-state",
                settings.get("execution.savepoint.ignore-unclaimed-state")));
    }
}
