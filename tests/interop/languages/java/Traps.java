import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import zset.v1.BZPopMinRequest;
import zset.v1.ZAddRequest;
import zset.v1.ZRankResponse;
import zset.v1.ZSetProto;
import zset.v1.ZSetServiceGrpc.ZSetServiceBlockingStub;

/** Shows each claim of the guide's Java section. Run with assertions on. */
public class Traps {
  public static void main(String[] arguments) throws ReflectiveOperationException {
    // protoc gives a field another getter when the usual one would clash.
    for (Descriptor message : ZSetProto.getDescriptor().getMessageTypes()) {
      for (FieldDescriptor field : message.getFields()) {
        String name = field.getJsonName();
        String getter = "get" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
        Class.forName(message.getFullName()).getMethod(field.isRepeated() ? getter + "List" : getter);
      }
    }

    ZSetServiceBlockingStub.class.getMethod("zAdd", ZAddRequest.class);
    ZSetServiceBlockingStub.class.getMethod("bZPopMin", BZPopMinRequest.class);

    ZRankResponse absent = ZRankResponse.getDefaultInstance();
    assert absent.getRank() == 0 && !absent.hasRank();

    System.out.println("ok");
  }
}
